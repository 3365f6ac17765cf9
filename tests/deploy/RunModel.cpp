// Runs a compiled model with the runtime alone, which is all that is built for AArch64:
//
//   run-model MODEL.plait INPUTS.safetensors OUTPUTS.safetensors [WEIGHTS.safetensors]
//
// It prints the instruction set that it chose.
#include "runtime/ExecutableFile.h"
#include "runtime/Model.h"
#include "runtime/Safetensors.h"
#include "runtime/Weights.h"
#include "support/Error.h"

namespace plait {
namespace {

/// Kernels need their elements aligned, which the format does not promise.
NamedTensors readAligned(const char *path) {
  NamedTensors tensors = readSafetensors(path);
  for (auto &[name, tensor] : tensors)
    tensor = copyTensor(tensor);
  return tensors;
}

void run(std::span<char *> files) {
  constexpr int kThreads = 3;
  if (files.size() != 3 && files.size() != 4)
    throw Error("three or four files are needed");
  Executable executable = loadExecutable(files[0]);
  if (files.size() == 4)
    executable = withWeights(std::move(executable), readSafetensors(files[3]));
  auto model = std::make_shared<const Model>(std::move(executable));
  std::vector<Tensor> results =
      Context(model, kThreads).run(orderInputs(model->executable(), readAligned(files[1])));
  NamedTensors outputs;
  for (size_t i = 0; i < results.size(); ++i)
    outputs.emplace(model->executable().outputs[i].name, results[i]);
  writeSafetensors(outputs, files[2]);
  fmt::println("{}", model->executable().isa);
}

} // namespace
} // namespace plait

int main(int argc, char **argv) {
  try {
    plait::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
