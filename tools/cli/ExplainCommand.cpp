#include "debug/explain/Description.h"
#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"

namespace plait {
namespace {

class ExplainCommand : public Command {
public:
  ExplainCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::SourceOrCompiled) {
    arrays.declare(options, "-i,--input", "Inputs, whose sizes turn formulas into numbers");
    options.flag("--json", "Print JSON", json);
  }

  void run() override {
    model.check();
    NamedTensors given = arrays.read();
    Executable executable = model.obtain(given);
    Description description = describeProgram(executable, given);
    fmt::print("{}", json ? toJson(description) + "\n" : toText(description));
  }

private:
  ModelArguments model;
  ArrayFiles arrays;
  bool json = false;
};

} // namespace

const CommandInfo kExplainCommand{"explain", "List a model's kernels, and why fusion stopped", R"(
  plait explain model.onnx --dim batch=1
  plait explain model.plait --input in.npz --json)",
                                  createCommand<ExplainCommand>};

} // namespace plait
