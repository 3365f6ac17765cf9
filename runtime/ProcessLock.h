// What keeps the runtime's process-wide state whole across `fork`.
#pragma once

#include <cstdint>
#include <mutex>

namespace plait {

/// Guards that state. A fork waits for it, so hold it briefly, and call no user's code under it.
[[nodiscard]] std::unique_lock<std::mutex> lockProcess();

/// Differs between a process and its forked child, which has none of the parent's threads.
uint64_t forkDepth();

} // namespace plait
