#include "debug/explain/Timing.h"

#include <algorithm>

namespace plait {

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void timeRuns(Context &context, std::span<const Tensor> inputs, const Duration &duration,
              const std::function<void(double seconds)> &record) {
  constexpr int kFewestRuns = 3;
  constexpr double kWarmUpSeconds = 0.1;
  std::vector<Tensor> outputs = context.run(inputs);
  for (Timer warmUp; warmUp.seconds() < kWarmUpSeconds;) {
    context.reset();
    context.run(inputs, outputs);
  }

  Timer all;
  for (int64_t run = 0; run < duration.runs.value_or(kFewestRuns) ||
                        (!duration.runs && all.seconds() < duration.seconds);
       ++run) {
    context.reset();
    Timer one;
    context.run(inputs, outputs);
    record(one.seconds());
  }
}

} // namespace plait
