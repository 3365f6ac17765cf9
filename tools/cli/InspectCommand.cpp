#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"
#include "tools/cli/Report.h"

namespace plait {
namespace {

class InspectCommand : public Command {
public:
  InspectCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::SourceOrCompiled) {
    options.flag("--weights", "List the weights that can be supplied instead", listsWeights);
  }

  void run() override {
    model.check();
    NamedTensors none;
    if (listsWeights)
      printWeights(isModelSource(model.path) ? model.load(none).sources
                                             : model.obtain(none).sources);
    else
      printReport(model.path, model.obtain(none));
  }

private:
  ModelArguments model;
  bool listsWeights = false;
};

} // namespace

const CommandInfo kInspectCommand{"inspect", "Show a model's signature, kernels and memory", R"(
  plait inspect model.plait)",
                                  createCommand<InspectCommand>};

} // namespace plait
