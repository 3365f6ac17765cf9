#pragma once

#include "plait/engine.h"
#include "runtime/c/Handles.h"
#include "runtime/cuda/Gpu.h"

namespace plait::engine {

class Engine;

enum class Use : uint8_t {
  Read,
  Write,     ///< May keep or read what was there.
  Overwrite, ///< Leaves nothing of it, so a mark of failure neither stops the task nor stays.
  Await,     ///< Comes after readers and writers, as a writer does, but holds back no reader.
};

struct Access {
  c::Ref<plait_tensor> tensor;
  Use use;

  bool writes() const { return use == Use::Write || use == Use::Overwrite; }
};

/// What a task does. It is destroyed before anything that waits for the task goes on.
class Work {
public:
  virtual ~Work() = default;
  /// Returns or throws its failure. If it is asynchronous, it also finishes `completion`.
  virtual plait_status *start(void *stream, plait_completion *completion) = 0;
  virtual bool isAsynchronous() const { return false; }
  /// Whether it uses a stream if it has a tensor on the GPU.
  virtual bool touchesElements() const { return true; }
};

} // namespace plait::engine

/// A task, which is its own completion handle. The engine's mutex guards what others may change.
struct plait_completion { // NOLINT(readability-identifier-naming)
  plait::engine::Engine *engine = nullptr;
  /// Null for a wait, which the waiting thread ends.
  std::unique_ptr<plait::engine::Work> work;
  std::vector<plait::engine::Access> accesses;
  /// Those of `accesses`, which outlast the tensors.
  std::vector<plait::AddressRange> ranges;
  plait::engine::Marks spareMarks;

  int64_t priority = 0;
  uint64_t serial = 0, batch = 0;
  size_t blockers = 0;
  std::vector<plait_completion *> successors;

  /// Its callback's return, and for an asynchronous one the completion, unless they have come.
  int awaitedEnds = 0;
  bool hasStarted = false;
  plait::c::Failure failure;

  plait::cuda::Owned<CUevent> pushedAt; ///< On the caller's stream, for a task on the GPU.
  plait::cuda::Owned<CUstream> stream;
};

namespace plait::engine {

using Task = plait_completion;

} // namespace plait::engine
