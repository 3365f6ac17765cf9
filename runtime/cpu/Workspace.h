// The memory that a run needs on a CPU. Nothing in it outlasts the run, so all models of a process
// share workspaces, and there are only as many as there have been runs at one time.
#pragma once

#include "runtime/HostBuffer.h"

namespace plait {

class Workspace {
public:
  struct GiveBack {
    void operator()(Workspace *workspace) const;
  };

  /// The workspace that was used last, or a new one if none is idle.
  static std::unique_ptr<Workspace, GiveBack> borrow();
  /// Frees the workspaces, and ends the pool's threads, that are not in use.
  static void releaseIdle();

  HostBuffer arena, scratch;

private:
  Workspace *nextIdle = nullptr;
};

} // namespace plait
