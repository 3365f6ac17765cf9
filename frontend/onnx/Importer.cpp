#include "frontend/onnx/Importer.h"

#include "frontend/onnx/Translator.h"

namespace plait {

Program importOnnx(const std::filesystem::path &file, const ImportOptions &options) {
  importer::Model model(file);
  array::Graph graph;
  return graph.finish(importer::translate(model, graph, options));
}

} // namespace plait
