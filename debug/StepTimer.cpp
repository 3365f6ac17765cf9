#include "debug/StepTimer.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace plait {

void StepTimer::stop() {
  std::chrono::duration<double, std::milli> taken = Clock::now() - since;
  since = Clock::now();
  if (current < steps.size())
    steps[current].milliseconds += taken.count();
}

void StepTimer::start(std::string_view step) {
  stop();
  current = std::ranges::find(steps, step, &Step::name) - steps.begin();
  if (current == steps.size())
    steps.push_back({std::string(step)});
}

std::string StepTimer::report() {
  stop();
  double total = 0;
  for (const Step &step : steps)
    total += step.milliseconds;
  steps.push_back({"total", total});
  std::string table;
  for (const auto &[name, milliseconds] : std::exchange(steps, {}))
    table +=
        fmt::format("{:10.2f} ms {:5.1f}%  {}\n", milliseconds, 100 * milliseconds / total, name);
  return table;
}

} // namespace plait
