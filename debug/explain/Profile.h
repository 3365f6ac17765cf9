// The time that each kernel takes, against the least that this machine could take for it.
//
//   std::cout << toText(profile(executable, inputs));
#pragma once

#include "debug/explain/Description.h"
#include "debug/explain/Roofline.h"
#include "debug/explain/Timeline.h"
#include "debug/explain/Timing.h"

namespace plait {

struct ProfileOptions {
  int threads = defaultThreadCount();
  Duration duration;

  BackendFactory makeBackend = createBackend;
  /// If it is given, compiles the programs that measure a GPU, in place of `compile`.
  std::function<Executable(Program, const Target &)> compileProbe;
};

struct Profile {
  /// What a step takes in one run: the median over the runs, of the sum over its calls.
  struct StepTime {
    int64_t calls = 0;
    double seconds = 0;
  };

  /// One call of a step.
  struct Call {
    std::optional<size_t> step; ///< Nothing for a copy that a loop makes.
    double begin, end;          ///< Seconds since the run began.
  };

  Description description;
  Roofline roofline;
  int threads = 1;
  size_t runs = 0;
  double seconds = 0; ///< The median of whole runs, with all that happens between kernels.
  std::vector<StepTime> steps;
  std::vector<Call> timeline; ///< Of the fastest run.
};

Profile profile(Executable executable, std::span<const Tensor> inputs,
                const ProfileOptions &options = {});

/// What `plait bench --profile` prints, without and with `--json`.
std::string toText(const Profile &profile);
std::string toJson(const Profile &profile);
/// The timeline, for Perfetto or chrome://tracing.
std::string toChromeTrace(const Profile &profile);

} // namespace plait
