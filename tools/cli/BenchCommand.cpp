#include "debug/explain/Profile.h"
#include "runtime/Files.h"
#include "tools/cli/Bench.h"
#include "tools/cli/Command.h"
#include "tools/cli/Loading.h"

namespace plait {
namespace {

class BenchCommand : public Command {
public:
  BenchCommand(const Options &options, const CliHooks &hooks)
      : hooks(hooks), model(options, hooks, ModelArguments::Takes::SourceOrCompiled),
        input(options) {
    model.declareWeights(options);
    options.flag("--json", "Print JSON, with \"median_ms\"", json);
    options.number("--seconds", "X", "How long to measure (default: 2)", duration.seconds, 0.0,
                   86400.0);
    options.number("--runs", "N", "Measure this many runs instead", duration.runs, 1, 100'000'000);
    options.excludes("--runs", "--seconds");
    options.flag("--profile", "Also time each kernel, against the roofline", isProfiled);
    options.path("--trace", "FILE", "Also write a Chrome trace of the kernels", trace);
  }

  void run() override {
    model.check(trace);
    NamedTensors given = input.arrays.read();
    Executable executable = model.obtain(given);
    std::vector<Tensor> inputs =
        input.arrays.empty() ? seededInputs(executable) : orderInputs(executable, given);
    Times times = timeModel(std::make_shared<const Model>(executable, hooks.makeBackend), inputs,
                            input.threads, duration);
    std::string kernels;
    if (isProfiled || !trace.empty()) {
      Profile result = profile(std::move(executable), inputs, profileOptions());
      if (!trace.empty())
        writeAtomically(trace, [&](std::ostream &out) { out << toChromeTrace(result); });
      if (isProfiled)
        kernels = json ? toJson(result) : toText(result);
    }
    printTimes(times, kernels, json);
  }

private:
  ProfileOptions profileOptions() const {
    return {input.threads, duration, hooks.makeBackend,
            [this](Program probe, const Target &target) {
              return compile(std::move(probe), target, {.backend = hooks.kernelBackend});
            }};
  }

  const CliHooks &hooks;
  ModelArguments model;
  InputArguments input;
  bool json = false, isProfiled = false;
  Duration duration{.seconds = 2};
  std::filesystem::path trace;
};

} // namespace

const CommandInfo kBenchCommand{"bench", "Time a model", R"(
  plait bench model.plait --input in.npz --threads 4 --json
  plait bench model.plait --input in.npz --profile --trace trace.json)",
                                createCommand<BenchCommand>};

} // namespace plait
