// The engine of plait/engine.h, which states what it promises.
#pragma once

#include "runtime/engine/Dependencies.h"
#include "runtime/engine/Streams.h"

#include <condition_variable>
#include <thread>

namespace plait::engine {

class Engine {
public:
  explicit Engine(int threads);
  /// Waits for all tasks.
  ~Engine();

  /// Takes `work` over only if it does not throw.
  void push(std::unique_ptr<Work> &work, std::vector<Access> accesses,
            const plait_task_options &options);
  /// One of the two ends of an asynchronous task.
  void complete(Task &task, c::Failure failure);

  c::Failure wait(plait_tensor &tensor);
  c::Failure waitAll();

  bool isInherited() const;
  /// Throws StateError in a forked child.
  void checkProcess() const;
  /// Throws it also on a thread that one of the engine's tasks is using.
  void checkMayWait() const;

private:
  /// The tasks pushed between two calls of `waitAll`, and those that they push.
  struct Batch {
    int64_t unfinished = 0;
    c::Failure failure; ///< That of the earliest task to have one.
    uint64_t failedSerial = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  std::unique_ptr<Task> describe(std::vector<Access> accesses);
  void enqueue(Task &task);
  void serve();
  void run(Task &task);
  void finish(Task &task);
  void retire(Task &task);
  void stop();

  const uint64_t birth;
  Streams streams;

  std::mutex mutex;
  std::condition_variable hasWork, hasProgress;
  Dependencies dependencies;
  std::vector<Task *> ready; ///< A heap, with room for all unfinished tasks.
  std::map<uint64_t, Batch> batches;
  uint64_t nextSerial = 0, openBatch = 0;
  size_t unfinished = 0;
  bool isStopping = false;

  std::vector<std::thread> workers;
};

} // namespace plait::engine
