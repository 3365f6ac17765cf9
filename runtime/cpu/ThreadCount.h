#pragma once

#include <filesystem>
#include <optional>

namespace plait {

/// The processors that this process may use: its affinity mask, capped by its cgroup's quota.
int defaultThreadCount();

/// The tightest CPU quota, in whole processors, on the cgroup `group` under the mount `root` and
/// on its ancestors.
std::optional<int> cpuQuota(const std::filesystem::path &root, std::filesystem::path group);

} // namespace plait
