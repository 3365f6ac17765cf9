#pragma once

#include "runtime/engine/Task.h"

#include <mutex>

namespace plait::engine {

/// Gives each task on the GPU a stream of its own. Any thread may call its methods.
class Streams {
public:
  /// At the push: has the task come after all that the caller's stream holds.
  void follow(Task &task, void *callerStream);
  /// Starts the task's work with its stream, which it has until `finish`.
  plait_status *start(Task &task);
  /// Waits for the stream to reach its end.
  void finish(Task &task);

private:
  std::mutex mutex;
  std::optional<cuda::Gpu> gpu; ///< Opened for the first task that needs it.
  std::vector<cuda::Owned<CUstream>> idle;
};

} // namespace plait::engine
