// Where compile time goes:
//
//   StepTimer timer;
//   timer.start("import");
//   compile(loadProgram(file), target, {.progress = timer.progress()});
//   std::cerr << timer.report();
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace plait {

class StepTimer {
public:
  /// Ends the step before. Steps of one name add up.
  void start(std::string_view step);
  std::function<void(std::string_view)> progress() {
    return std::bind_front(&StepTimer::start, this);
  }
  /// Ends the last step, and gives a table of them all.
  std::string report();

private:
  using Clock = std::chrono::steady_clock;
  struct Step {
    std::string name;
    double milliseconds = 0;
  };

  void stop();

  std::vector<Step> steps;
  size_t current = 0;
  Clock::time_point since;
};

} // namespace plait
