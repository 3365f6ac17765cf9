#include "frontend/onnx/Importer.h"

#include "frontend/onnx/Translator.h"

namespace plait {

Program importOnnx(const std::filesystem::path &file, const ImportOptions &options) {
  importer::Model model(file, options.contents);
  array::Graph graph;
  importer::WeightRecorder weights(model, graph, options.keepWeights);
  Program program = graph.finish(importer::translate(model, graph, weights, options));
  program.sources = weights.describe();
  for (SourceWeight &source : program.sources.all)
    if (source.role == SourceWeight::Role::Replaceable && !program.parameters.contains(source.name))
      source.role = SourceWeight::Role::Unused;
  return program;
}

Parameters importOnnxWeights(const std::filesystem::path &file, const SourceWeights &sources) {
  importer::Model model(file);
  try {
    return importer::matchWeights(model, sources);
  } catch (const Error &error) {
    throw Error("{}: {}", file.string(), error.what());
  }
}

} // namespace plait
