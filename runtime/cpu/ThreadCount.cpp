#include "runtime/cpu/ThreadCount.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <sched.h>

namespace plait {
namespace {

namespace fs = std::filesystem;

/// Reads the files of cgroup v2 and of v1. "No limit" is `max` in one and -1 in the other.
std::optional<int> ownQuota(const fs::path &folder) {
  int64_t quota = 0, period = 0;
  std::ifstream(folder / "cpu.max") >> quota >> period;
  std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
  std::ifstream(folder / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0)
    return std::nullopt;
  // Rounds down: spinning threads use up a fraction early, and then all of them are paused.
  return std::max<int64_t>(quota / period, 1);
}

int allowedProcessors() {
  std::array<cpu_set_t, 8> mask{}; // One set holds only 1024 processors.
  sched_getaffinity(0, sizeof(mask), mask.data());
  return std::max(CPU_COUNT_S(sizeof(mask), mask.data()), 1);
}

} // namespace

std::optional<int> cpuQuota(const fs::path &root, fs::path group) {
  std::optional<int> tightest;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (std::optional<int> quota = ownQuota(root / group))
      tightest = std::min(*quota, tightest.value_or(*quota));
    if (group.empty())
      return tightest;
  }
}

int defaultThreadCount() {
  int count = allowedProcessors();
  // Each line is `id:controllers:group`. In v2 it names no controllers.
  std::ifstream lines("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);)
    count = std::min(count, cpuQuota("/sys/fs/cgroup/" + controllers, group).value_or(count));
  return count;
}

} // namespace plait
