#include "tools/cli/Bench.h"

#include "ir/reference/Elements.h"
#include "support/Error.h"

#include <algorithm>
#include <random>

namespace plait {
namespace {

std::optional<double> timeOnDevice(Context &context) {
  constexpr int kBatches = 7, kRunsInBatch = 20; // A batch spreads the cost of waiting for it.
  std::vector<double> milliseconds;
  for (int batch = 0; batch < kBatches; ++batch) {
    Timer timer;
    if (!context.replay(kRunsInBatch))
      return std::nullopt;
    milliseconds.push_back(1e3 * timer.seconds() / kRunsInBatch);
  }
  return medianOf(milliseconds);
}

} // namespace

std::vector<Tensor> seededInputs(const Executable &executable) {
  std::mt19937 random(0);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<Tensor> inputs;
  for (const Port &port : executable.inputs) {
    for (const Axis &axis : port.axes)
      if (axis.size < 0)
        throw Error("the size '{0}' varies; give --input, or compile with --dim {0}=N",
                    axis.symbol);
    std::vector<int64_t> sizes(port.axes.size());
    std::ranges::transform(port.axes, sizes.begin(), &Axis::size);
    std::vector<double> numbers(countElements(sizes));
    for (double &number : numbers)
      number = isFloat(port.dtype) ? uniform(random) : static_cast<double>(random() % 2);
    inputs.push_back(reference::write(port.dtype, sizes, numbers));
  }
  return inputs;
}

Times timeModel(std::shared_ptr<const Model> model, std::span<const Tensor> inputs, int threads,
                const Duration &duration) {
  Context context(std::move(model), threads);
  std::vector<double> milliseconds;
  timeRuns(context, inputs, duration,
           [&](double seconds) { milliseconds.push_back(1e3 * seconds); });
  return {threads, std::move(milliseconds), timeOnDevice(context)};
}

void printTimes(Times times, const std::string &profile, bool json) {
  auto &[threads, milliseconds, onDevice] = times;
  std::ranges::sort(milliseconds);
  size_t runs = milliseconds.size();
  double median = medianOf(milliseconds);
  double fastest = milliseconds.front(), slow = milliseconds[runs * 9 / 10];
  if (json)
    fmt::println(
        R"({{"median_ms": {:.6g}, "min_ms": {:.6g}, "p90_ms": {:.6g}, "runs": {}, "threads": {}{}{}}})",
        median, fastest, slow, runs, threads,
        onDevice ? fmt::format(R"(, "device_ms": {:.6g})", *onDevice) : "",
        profile.empty() ? "" : R"(, "profile": )" + profile);
  else
    fmt::println("{}median {:.4g} ms, min {:.4g} ms, p90 {:.4g} ms ({} runs, {} threads){}",
                 profile, median, fastest, slow, runs, threads,
                 onDevice ? fmt::format("; {:.4g} ms without copies", *onDevice) : "");
}

} // namespace plait
