#include "debug/explain/Profile.h"

#include "api/Compile.h"

namespace plait {
namespace {

/// Gathers the timelines of runs into a profile.
class Recorder {
public:
  explicit Recorder(Profile &profile) : profile(profile) {
    for (auto [number, step] : llvm::enumerate(profile.description.steps))
      if (step.kernel)
        stepsBySite.push_back(number);
    samples.resize(profile.description.steps.size());
  }

  void add(std::span<const Interval> timeline, double seconds) {
    constexpr size_t kEnoughRuns = 10'000;
    if (wholeRuns.size() == kEnoughRuns)
      return;
    wholeRuns.push_back(seconds);
    for (std::vector<double> &sums : samples)
      sums.push_back(0);
    for (const Interval &interval : timeline)
      if (interval.site != Interval::kCopy)
        samples[stepsBySite.at(interval.site)].back() += interval.end - interval.begin;
    if (seconds < leastSeconds) {
      leastSeconds = seconds;
      fastest.assign(timeline.begin(), timeline.end());
    }
  }

  void finish() {
    profile.runs = wholeRuns.size();
    profile.seconds = medianOf(wholeRuns);
    for (const std::vector<double> &sums : samples)
      profile.steps.push_back({.seconds = medianOf(sums)});
    for (auto [site, begin, end] : fastest) {
      Profile::Call &call = profile.timeline.emplace_back(std::nullopt, begin, end);
      if (site != Interval::kCopy)
        ++profile.steps[call.step.emplace(stepsBySite[site])].calls;
    }
  }

private:
  Profile &profile;
  std::vector<size_t> stepsBySite;
  std::vector<std::vector<double>> samples; // For each step, the seconds in each run.
  std::vector<double> wholeRuns;
  std::vector<Interval> fastest;
  double leastSeconds = INFINITY;
};

Profile timeSteps(Executable executable, std::span<const Tensor> inputs,
                  const ProfileOptions &options) {
  std::vector<Interval> timeline;
  auto model = std::make_shared<const Model>(std::move(executable),
                                             recordingInto(timeline, options.makeBackend));
  Context context(model, options.threads);
  Profile profile{describeProgram(model->executable(), inputs)};
  profile.threads = options.threads;
  Recorder recorder(profile);
  timeRuns(context, inputs, options.duration,
           [&](double seconds) { recorder.add(timeline, seconds); });
  recorder.finish();
  return profile;
}

Roofline measureGpu(const Description &description, const Target &target,
                    const ProfileOptions &options) {
  std::set<DType> arithmetic{DType::F32};
  for (const Description::Kernel &kernel : description.kernels)
    arithmetic.insert(kernel.arithmetic);
  auto compileProbe = [&](Program program) {
    return options.compileProbe ? options.compileProbe(std::move(program), target)
                                : compile(std::move(program), target);
  };
  return measureGpuRoofline(arithmetic, compileProbe, options.makeBackend);
}

} // namespace

Profile profile(Executable executable, std::span<const Tensor> inputs,
                const ProfileOptions &options) {
  if (options.duration.runs.value_or(1) < 1)
    throw Error("a profile needs at least 1 run");
  int computeCapability = executable.computeCapability;
  Profile result = timeSteps(std::move(executable), inputs, options);
  result.roofline = result.description.device == Device::Cuda
                        ? measureGpu(result.description, Target::cuda(computeCapability), options)
                        : measureCpuRoofline(options.threads);
  return result;
}

} // namespace plait
