#include "debug/view/View.h"
#include "runtime/Files.h"
#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"

namespace plait {
namespace {

class ViewCommand : public Command {
public:
  ViewCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::Source) {
    options.path("-o,--output", "FILE", "The page (default: the model's path, with .html)", output);
    arrays.declare(options, "-i,--input", "Inputs, whose sizes turn formulas into numbers");
  }

  void run() override {
    if (output.empty())
      output = std::filesystem::path(model.path).replace_extension(".html");
    model.check(output);
    NamedTensors given = arrays.read();
    Viewer viewer;
    Executable executable = model.compile(given, {viewer.observer()});
    std::string page =
        viewer.page(model.path.filename().string(), describeProgram(executable, given));
    writeAtomically(output, [&](std::ostream &out) { out << page; });
  }

private:
  ModelArguments model;
  ArrayFiles arrays;
  std::filesystem::path output;
};

} // namespace

const CommandInfo kViewCommand{"view", "Write a page that shows the passes, the graph and the code",
                               R"(
  plait view model.onnx -o report.html)",
                               createCommand<ViewCommand>};

} // namespace plait
