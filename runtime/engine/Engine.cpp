#include "runtime/engine/Engine.h"

#include "runtime/ProcessLock.h"

#include <algorithm>

namespace plait::engine {
namespace {

/// Says, while it lives, that this thread is running the caller's code on behalf of a task.
class Inside {
public:
  explicit Inside(const Task &task) : task(task), outer(std::exchange(innermost, this)) {}
  ~Inside() { innermost = outer; }

  static const Task *taskOf(const Engine *engine) {
    for (const Inside *scope = innermost; scope; scope = scope->outer)
      if (scope->task.engine == engine)
        return &scope->task;
    return nullptr;
  }

private:
  static inline thread_local const Inside *innermost = nullptr;
  const Task &task;
  const Inside *outer;
};

/// A task that has started needs a worker only to wait for its stream, and so comes first.
bool startsLater(const Task *a, const Task *b) {
  return std::tie(a->hasStarted, a->priority, b->serial) <
         std::tie(b->hasStarted, b->priority, a->serial);
}

c::Failure inheritedFailure(const Task &task) {
  for (const Access &access : task.accesses)
    if (access.use != Use::Overwrite)
      if (c::Failure failure = access.tensor->footprint.failure())
        return failure;
  return {};
}

void updateMarks(Task &task) {
  for (const Access &access : task.accesses)
    if (task.failure && access.writes())
      access.tensor->footprint.mark(task.failure, task.spareMarks);
    else if (access.use == Use::Overwrite)
      access.tensor->footprint.unmark(task.spareMarks);
}

bool hasTensorOnGpu(const Task &task) {
  return std::ranges::any_of(task.accesses, [](const Access &access) {
    return access.tensor->shared.view().device == Device::Cuda;
  });
}

} // namespace

Engine::Engine(int threads) : birth(forkDepth()) {
  try {
    while (std::ssize(workers) < threads)
      workers.emplace_back([this] { serve(); });
  } catch (const std::exception &error) {
    stop();
    throw Error("cannot start {} threads: {}", threads, error.what());
  }
}

Engine::~Engine() { stop(); }

void Engine::stop() {
  Lock lock(mutex);
  hasProgress.wait(lock, [&] { return unfinished == 0; });
  isStopping = true;
  hasWork.notify_all();
  lock.unlock();
  for (std::thread &worker : workers)
    worker.join();
}

bool Engine::isInherited() const { return birth != forkDepth(); }

void Engine::checkProcess() const {
  if (isInherited())
    throw c::StateError("the engine's threads stayed in the parent process; create a new engine");
}

void Engine::checkMayWait() const {
  checkProcess();
  if (Inside::taskOf(this))
    throw c::StateError("a callback cannot wait for its own engine; push another task instead");
}

//===--- Pushing and waiting ---===//

std::unique_ptr<Task> Engine::describe(std::vector<Access> accesses) {
  auto task = std::make_unique<Task>();
  task->engine = this;
  for (const Access &access : accesses) {
    task->ranges.push_back(access.tensor->footprint.range);
    if (access.writes())
      task->spareMarks.emplace(task->ranges.back(), c::Failure());
  }
  task->accesses = std::move(accesses);
  return task;
}

void Engine::push(std::unique_ptr<Work> &work, std::vector<Access> accesses,
                  const plait_task_options &options) {
  checkProcess();
  std::unique_ptr<Task> task = describe(std::move(accesses));
  task->priority = options.priority;
  task->awaitedEnds = work->isAsynchronous() ? 2 : 1;
  if (work->touchesElements() && hasTensorOnGpu(*task))
    streams.follow(*task, options.stream);
  const Task *parent = Inside::taskOf(this);

  Lock lock(mutex);
  task->batch = parent ? parent->batch : openBatch;
  Batch &batch = batches[task->batch];
  makeRoom(ready, unfinished + 1);
  dependencies.add(*task);
  task->work = std::move(work);
  task->serial = nextSerial++;
  ++batch.unfinished;
  ++unfinished;
  if (Task *owned = task.release(); owned->blockers == 0)
    enqueue(*owned);
}

c::Failure Engine::wait(plait_tensor &tensor) {
  checkMayWait();
  std::unique_ptr<Task> probe = describe({{c::Ref(&tensor), Use::Await}});
  Lock lock(mutex);
  dependencies.add(*probe);
  hasProgress.wait(lock, [&] { return probe->blockers == 0; });
  c::Failure failure = tensor.footprint.failure();
  retire(*probe);
  return failure;
}

c::Failure Engine::waitAll() {
  checkMayWait();
  Lock lock(mutex);
  uint64_t last = openBatch++;
  hasProgress.wait(lock, [&] {
    return std::all_of(batches.begin(), batches.upper_bound(last),
                       [](const auto &entry) { return entry.second.unfinished == 0; });
  });
  c::Failure earliest;
  for (auto at = batches.begin(); at != batches.end() && at->first <= last; at = batches.erase(at))
    if (!earliest)
      earliest = at->second.failure;
  return earliest;
}

//===--- A task's life ---===//

void Engine::enqueue(Task &task) {
  ready.push_back(&task);
  std::ranges::push_heap(ready, startsLater);
  hasWork.notify_one();
}

void Engine::serve() {
  pthread_setname_np(pthread_self(), "plait-engine");
  for (Lock lock(mutex);; lock.lock()) {
    hasWork.wait(lock, [&] { return isStopping || !ready.empty(); });
    if (isStopping)
      return;
    std::ranges::pop_heap(ready, startsLater);
    Task &task = *ready.back();
    ready.pop_back();
    lock.unlock();
    task.hasStarted ? finish(task) : run(task);
  }
}

void Engine::run(Task &task) {
  c::Failure failure = inheritedFailure(task);
  if (!failure)
    failure = c::Failure::adopt(c::guard([&] {
      Inside inside(task);
      if (task.pushedAt)
        return streams.start(task);
      task.hasStarted = true;
      return task.work->start(nullptr, &task);
    }));
  Lock lock(mutex);
  if (failure)
    task.failure = std::move(failure);
  bool isOver = !task.hasStarted || --task.awaitedEnds == 0;
  lock.unlock();
  if (isOver)
    finish(task);
}

void Engine::complete(Task &task, c::Failure failure) {
  Lock lock(mutex);
  if (!task.failure)
    task.failure = std::move(failure);
  if (--task.awaitedEnds > 0)
    return;
  if (task.stream) // This thread may be the stream's own, which must not wait for it.
    return enqueue(task);
  lock.unlock();
  finish(task);
}

void Engine::finish(Task &task) {
  std::unique_ptr<Task> owned(&task);
  if (task.stream)
    if (auto failure = c::Failure::adopt(c::guard([&] { streams.finish(task); })); !task.failure)
      task.failure = std::move(failure);
  updateMarks(task);
  {
    Inside inside(task);
    task.pushedAt.reset();
    task.work.reset();
    task.accesses.clear();
  }
  Lock lock(mutex);
  Batch &batch = batches.find(task.batch)->second;
  if (task.failure && (!batch.failure || task.serial < batch.failedSerial)) {
    batch.failure = task.failure;
    batch.failedSerial = task.serial;
  }
  retire(task);
  --unfinished;
  if (--batch.unfinished == 0)
    hasProgress.notify_all();
}

void Engine::retire(Task &task) {
  dependencies.remove(task);
  for (Task *successor : task.successors)
    if (--successor->blockers == 0)
      successor->work ? enqueue(*successor) : hasProgress.notify_all();
}

} // namespace plait::engine
