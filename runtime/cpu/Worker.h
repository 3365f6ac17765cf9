#pragma once

#include "runtime/Abi.h"
#include "runtime/cpu/ThreadCount.h"

#include <atomic>
#include <semaphore.h>
#include <thread>

namespace plait {

/// A thread of the pool. It runs kernels that last microseconds, so while it is hired neither side
/// calls the operating system between two of them. One thread at a time may call its methods.
class Worker {
public:
  struct Task {
    abi::CpuKernel kernel;
    const void *arguments;
    int64_t begin, end;
    void *scratch;

    void run() const { kernel(arguments, begin, end, scratch); }
  };

  /// Throws if the system has no more threads to give.
  Worker();
  ~Worker();

  /// Has it spin on one of `processors`, ready for tasks.
  void hire(const Processors &processors);
  /// Lets it sleep, unless it is hired again soon.
  void release() { mode.store(Mode::Idle, std::memory_order_relaxed); }
  /// Has a released worker sleep now.
  void dismiss();

  void start(const Task &next) {
    task = next;
    posted.store(++tickets, std::memory_order_release);
  }
  void finish() const;

private:
  /// Two cache lines, because processors fetch them in pairs.
  static constexpr size_t kApart = 128;

  enum class Mode : uint8_t { Hired, Idle, Dismissed, Asleep, Ending };

  void work();
  bool awaitTask(uint64_t lastTicket);
  void wake(Mode next);

  // Each of these two lines has one writer and one reader, so a task costs one miss each way.
  alignas(kApart) std::atomic<uint64_t> posted = 0;
  Task task{};
  alignas(kApart) std::atomic<uint64_t> finished = 0;

  alignas(kApart) std::atomic<Mode> mode = Mode::Idle;
  sem_t alarm{};

  alignas(kApart) uint64_t tickets = 0;
  const Processors *place = nullptr;
  std::thread thread;
};

} // namespace plait
