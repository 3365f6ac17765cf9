#pragma once

#include "runtime/Model.h"

#include <chrono>
#include <optional>

namespace plait {

/// The seconds since it was made.
class Timer {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// `values` is not empty.
double medianOf(std::vector<double> values);

/// How long to measure, unless a number of runs is given.
struct Duration {
  double seconds = 1;
  std::optional<int> runs;
};

/// Warms up, and then tells `record` how long each run into the same outputs takes.
void timeRuns(Context &context, std::span<const Tensor> inputs, const Duration &duration,
              const std::function<void(double seconds)> &record);

} // namespace plait
