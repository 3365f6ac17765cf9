// What a run needs on a CPU besides the model. Nothing in it outlasts the run, so all models of a
// process share workspaces, and there are only as many as there have been runs at one time.
#pragma once

#include "runtime/cpu/ThreadPool.h"
#include "support/Tensor.h"

#include <optional>

namespace plait {

class Workspace {
public:
  /// Memory that only grows.
  class Buffer {
  public:
    /// At least `bytes` bytes, aligned as the ABI asks. Growing loses the contents.
    std::byte *reserve(int64_t bytes);

  private:
    std::optional<Tensor> memory;
  };

  struct GiveBack {
    void operator()(Workspace *workspace) const;
  };

  /// The workspace with this many threads that was used last, or a new one if none is idle.
  static std::unique_ptr<Workspace, GiveBack> borrow(int threads);
  /// Ends the threads and frees the memory of the workspaces that are not in use.
  static void releaseIdle();

  explicit Workspace(int threads) : pool(threads) {}

  ThreadPool pool;
  Buffer arena, scratch;
};

} // namespace plait
