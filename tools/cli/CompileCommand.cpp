#include "runtime/ExecutableFile.h"
#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"
#include "tools/cli/Report.h"

namespace plait {
namespace {

class CompileCommand : public Command {
public:
  CompileCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::Source) {
    options.path("-o,--output", "FILE", "The file to write (default: beside MODEL)", output);
    model.declareWeights(options);
    options.flag("--no-weights", "Write code only, which gets its weights at load",
                 model.omitsWeights);
    options.excludes("--no-weights", "--weights");
  }

  void run() override {
    model.check(output);
    if (output.empty())
      output = std::filesystem::path(model.path).replace_extension(".plait");
    NamedTensors none;
    Executable executable = model.compile(none);
    saveExecutable(executable, output);
    printReport(output, executable);
  }

private:
  ModelArguments model;
  std::filesystem::path output;
};

} // namespace

const CommandInfo kCompileCommand{"compile", "Compile a model to a .plait file", R"(
  plait compile model.onnx -o model.plait
  plait compile bert.onnx --dim batch=1 --dim seq=1..512
  plait compile model.onnx --cpu x86-64-v3,x86-64-v4 --no-weights
  plait compile resnet.onnx --target cuda --precision f16)",
                                  createCommand<CompileCommand>};

} // namespace plait
