#include "api/Weights.h"

#include "frontend/onnx/Importer.h"
#include "runtime/Safetensors.h"
#include "runtime/Weights.h"

namespace plait {

using Role = SourceWeight::Role;

NamedTensors readWeights(const std::filesystem::path &file, const SourceWeights &sources) {
  bool isExport = llvm::is_contained({".onnx", ".onnxtxt"}, file.extension());
  return isExport ? importOnnxWeights(file, sources) : readSafetensors(file);
}

NamedTensors listedWeights(const SourceWeights &sources, const NamedTensors &weights) {
  NamedTensors listed;
  for (const SourceWeight &source : sources.all) {
    if (source.role == Role::Replaceable) {
      listed.emplace(source.name, weights.at(source.name));
    } else if (source.role == Role::Fixed) {
      Tensor tensor(source.dtype, source.sizes);
      llvm::copy(source.elements, tensor.as<char>().begin());
      listed.emplace(source.name, tensor);
    }
  }
  return listed;
}

void replaceWeights(Program &program, const NamedTensors &weights) {
  checkWeights(program.sources, weights);
  for (const SourceWeight &source : program.sources.all)
    if (source.role == Role::Replaceable)
      program.parameters.at(source.name) = weights.at(source.name);
}

} // namespace plait
