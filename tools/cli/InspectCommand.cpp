#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"
#include "tools/cli/Report.h"

namespace plait {
namespace {

class InspectCommand : public Command {
public:
  InspectCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::SourceOrCompiled) {}

  void run() override {
    model.check();
    NamedTensors none;
    printReport(model.path, model.obtain(none));
  }

private:
  ModelArguments model;
};

} // namespace

const CommandInfo kInspectCommand{"inspect", "Show a model's signature, kernels and memory", R"(
  plait inspect model.plait)",
                                  createCommand<InspectCommand>};

} // namespace plait
