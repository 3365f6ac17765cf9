#include "tools/cli/Bench.h"
#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"

namespace plait {
namespace {

class BenchCommand : public Command {
public:
  BenchCommand(const Options &options, const CliHooks &hooks)
      : model(options, hooks, ModelArguments::Takes::SourceOrCompiled), input(options) {
    model.declareWeights(options);
    options.flag("--json", "Print JSON, with \"median_ms\"", json);
    options.number("--seconds", "X", "How long to measure (default: 2)", seconds, 0.0, 86400.0);
    options.number("--runs", "N", "Measure this many runs instead", runs, 1, 100'000'000);
    options.excludes("--runs", "--seconds");
  }

  void run() override {
    model.check();
    NamedTensors given = input.arrays.read();
    std::shared_ptr<const Model> opened = model.open(given);
    const Executable &executable = opened->executable();
    std::vector<Tensor> inputs =
        input.arrays.empty() ? seededInputs(executable) : orderInputs(executable, given);
    Context context(opened, input.threads);
    std::vector<double> milliseconds = timeRuns(context, inputs, seconds, runs);
    printTimes(std::move(milliseconds), timeOnDevice(context), input.threads, json);
  }

private:
  ModelArguments model;
  InputArguments input;
  bool json = false;
  double seconds = 2;
  std::optional<int> runs;
};

} // namespace

const CommandInfo kBenchCommand{"bench", "Time a model", R"(
  plait bench model.plait --input in.npz --threads 4 --json)",
                                createCommand<BenchCommand>};

} // namespace plait
