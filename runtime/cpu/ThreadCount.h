#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <sched.h>

namespace plait {

/// Where a thread may run.
struct Processors {
  /// This thread's. Threads with equal masks get the same object, which is never freed.
  static const Processors &current();
  /// The same, but with this one's quota, which takes far longer to read than the mask.
  const Processors &withCurrentMask() const;

  /// Adds the processors of `other`.
  void merge(const Processors &other);
  /// Has `thread` run on these.
  void confine(pthread_t thread) const;

  std::array<cpu_set_t, 8> mask{}; // One set holds only 1024 processors.
  int quota = 0;                   ///< The cgroup's.
  int count = 0;                   ///< Those in the mask, capped by the quota.
};

/// The processors that this process may use: its affinity mask, capped by its cgroup's quota.
int defaultThreadCount();

/// The tightest CPU quota, in whole processors, on the cgroup `group` under the mount `root` and
/// on its ancestors.
std::optional<int> cpuQuota(const std::filesystem::path &root, std::filesystem::path group);

} // namespace plait
