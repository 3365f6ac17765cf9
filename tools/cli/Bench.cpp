#include "tools/cli/Bench.h"

#include "ir/reference/Elements.h"
#include "support/Error.h"

#include <algorithm>
#include <chrono>
#include <random>

namespace plait {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kFewestRuns = 3;
constexpr double kWarmUpSeconds = 0.1;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

} // namespace

std::vector<Tensor> seededInputs(const Executable &executable) {
  if (!executable.symbols.empty())
    throw Error("the size '{0}' varies; give --input, or compile with --dim {0}=N",
                executable.symbols.front());
  std::mt19937 random(0);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<Tensor> inputs;
  for (const Port &port : executable.inputs) {
    std::vector<int64_t> sizes(port.axes.size());
    std::ranges::transform(port.axes, sizes.begin(), &Axis::size);
    std::vector<double> numbers(countElements(sizes));
    for (double &number : numbers)
      number = isFloat(port.dtype) ? uniform(random) : static_cast<double>(random() % 2);
    inputs.push_back(reference::write(port.dtype, sizes, numbers));
  }
  return inputs;
}

std::vector<double> timeRuns(Context &context, std::span<const Tensor> inputs, double seconds,
                             std::optional<int> runs) {
  std::vector<Tensor> outputs = context.run(inputs);
  for (Clock::time_point start = Clock::now(); secondsSince(start) < kWarmUpSeconds;)
    context.run(inputs, outputs);

  std::vector<double> milliseconds;
  size_t fewest = runs.value_or(kFewestRuns);
  Clock::time_point start = Clock::now();
  while (milliseconds.size() < fewest || (!runs && secondsSince(start) < seconds)) {
    Clock::time_point before = Clock::now();
    context.run(inputs, outputs);
    milliseconds.push_back(1e3 * secondsSince(before));
  }
  return milliseconds;
}

std::optional<double> timeOnDevice(Context &context) {
  constexpr int kBatches = 7, kRunsInBatch = 20; // A batch spreads the cost of waiting for it.
  std::vector<double> milliseconds;
  for (int batch = 0; batch < kBatches; ++batch) {
    Clock::time_point start = Clock::now();
    if (!context.replay(kRunsInBatch))
      return std::nullopt;
    milliseconds.push_back(1e3 * secondsSince(start) / kRunsInBatch);
  }
  std::ranges::sort(milliseconds);
  return milliseconds[kBatches / 2];
}

void printTimes(std::vector<double> milliseconds, std::optional<double> onDevice, int threads,
                bool json) {
  std::ranges::sort(milliseconds);
  size_t runs = milliseconds.size();
  double median = (milliseconds[(runs - 1) / 2] + milliseconds[runs / 2]) / 2;
  double fastest = milliseconds.front(), slow = milliseconds[runs * 9 / 10];
  if (json)
    fmt::println(
        R"({{"median_ms": {:.6g}, "min_ms": {:.6g}, "p90_ms": {:.6g}, "runs": {}, "threads": {}{}}})",
        median, fastest, slow, runs, threads,
        onDevice ? fmt::format(R"(, "device_ms": {:.6g})", *onDevice) : "");
  else
    fmt::println("median {:.4g} ms, min {:.4g} ms, p90 {:.4g} ms ({} runs, {} threads){}", median,
                 fastest, slow, runs, threads,
                 onDevice ? fmt::format("; {:.4g} ms without copies", *onDevice) : "");
}

} // namespace plait
