#include "runtime/engine/Streams.h"

namespace plait::engine {

void Streams::follow(Task &task, void *callerStream) {
  if (std::scoped_lock lock(mutex); !gpu)
    gpu.emplace(cuda::systemDriver());
  cuda::Gpu::Scope scope(*gpu);
  task.pushedAt = gpu->mark(static_cast<CUstream>(callerStream));
}

plait_status *Streams::start(Task &task) {
  cuda::Gpu::Scope scope(*gpu);
  if (std::scoped_lock lock(mutex); !idle.empty()) {
    task.stream = std::move(idle.back());
    idle.pop_back();
  }
  if (!task.stream)
    task.stream = gpu->createStream();
  gpu->await(task.pushedAt.get(), task.stream.get());
  task.hasStarted = true;
  return task.work->start(task.stream.get(), &task);
}

void Streams::finish(Task &task) {
  cuda::Owned<CUstream> stream = std::move(task.stream);
  cuda::Gpu::Scope scope(*gpu);
  gpu->synchronize(stream.get());
  std::scoped_lock lock(mutex);
  idle.push_back(std::move(stream));
}

} // namespace plait::engine
