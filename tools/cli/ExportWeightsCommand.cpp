#include "api/Weights.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Safetensors.h"
#include "runtime/Weights.h"
#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"

namespace plait {
namespace {

class ExportWeightsCommand : public Command {
public:
  ExportWeightsCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::SourceOrCompiled) {
    model.declareWeights(options);
    options.path("-o,--output", "FILE", "The file to write (default: beside MODEL)", output);
  }

  void run() override {
    if (output.empty())
      output = std::filesystem::path(model.path).replace_extension(".safetensors");
    model.check(output);
    NamedTensors weights = isModelSource(model.path) ? fromSource() : forCompiled();
    writeSafetensors(weights, output);
    fmt::println("{}: {} weight(s)", output.string(), weights.size());
  }

private:
  NamedTensors fromSource() const {
    NamedTensors none;
    Program program = model.load(none);
    return listedWeights(program.sources, program.parameters);
  }

  NamedTensors forCompiled() const {
    if (model.weights.empty())
      throw UsageError("a compiled file has only packed weights; give its source as --weights");
    SourceWeights sources = loadExecutable(model.path).sources;
    NamedTensors weights = readWeights(model.weights, sources);
    checkWeights(sources, weights);
    return listedWeights(sources, weights);
  }

  ModelArguments model;
  std::filesystem::path output;
};

} // namespace

const CommandInfo kExportWeightsCommand{"export-weights", "Write a model's weights as safetensors",
                                        R"(
  plait export-weights model.onnx -o model.safetensors
  plait export-weights model.plait --weights tuned.onnx -o tuned.safetensors)",
                                        createCommand<ExportWeightsCommand>};

} // namespace plait
