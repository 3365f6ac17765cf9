#pragma once

#include <cstddef>
#include <functional>

namespace plait {

/// Calls `task` with each number below `count`, on all cores, and rethrows an exception of any
/// call. LLVM's own pool would hang in a forked process, and lld limits it to one thread.
void parallelFor(size_t count, const std::function<void(size_t)> &task);

} // namespace plait
