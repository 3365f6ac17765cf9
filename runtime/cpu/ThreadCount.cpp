#include "runtime/cpu/ThreadCount.h"

#include "runtime/ProcessLock.h"

#include <algorithm>
#include <climits>
#include <forward_list>
#include <fstream>
#include <pthread.h>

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

int processQuota() {
  int quota = INT_MAX;
  // Each line is `id:controllers:group`. In v2 it names no controllers.
  std::ifstream lines("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);)
    quota = std::min(quota, cpuQuota("/sys/fs/cgroup/" + controllers, group).value_or(quota));
  return quota;
}

void recount(Processors &processors) {
  int allowed = CPU_COUNT_S(sizeof(processors.mask), processors.mask.data());
  processors.count = std::clamp(allowed, 1, processors.quota);
}

Processors readMask(int quota) {
  Processors own{.quota = quota};
  sched_getaffinity(0, sizeof(own.mask), own.mask.data());
  recount(own);
  return own;
}

bool areEqual(const Processors &a, const Processors &b) {
  return a.quota == b.quota && CPU_EQUAL_S(sizeof(a.mask), a.mask.data(), b.mask.data());
}

/// The one lasting copy.
const Processors &keep(const Processors &processors) {
  static constinit std::forward_list<Processors> *known = nullptr;
  auto lock = lockProcess();
  if (!known)
    known = new std::forward_list<Processors>;
  for (const Processors &other : *known)
    if (areEqual(other, processors))
      return other;
  return known->emplace_front(processors);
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

const Processors &Processors::current() { return keep(readMask(processQuota())); }

const Processors &Processors::withCurrentMask() const {
  Processors own = readMask(quota);
  return areEqual(own, *this) ? *this : keep(own);
}

void Processors::merge(const Processors &other) {
  CPU_OR_S(sizeof(mask), mask.data(), mask.data(), other.mask.data());
  recount(*this);
}

void Processors::confine(pthread_t thread) const {
  pthread_setaffinity_np(thread, sizeof(mask), mask.data());
}

int defaultThreadCount() { return Processors::current().count; }

} // namespace plait
