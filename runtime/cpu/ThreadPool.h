#pragma once

#include "runtime/Abi.h"

#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace plait {

/// Runs kernels that last microseconds, so it never calls the operating system between two of them.
/// The caller is thread 0. Thread i always gets the i-th range of units, and so finds in its cache
/// what it wrote in the kernel before.
class ThreadPool {
public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int64_t size() const { return std::ssize(mailboxes) + 1; }

  /// From now on thread i has the scratch area at `first + i*stride`.
  void setScratch(std::byte *first, int64_t stride);

  /// As `abi::Call::parallel`. Afterwards the workers spin, until `rest`.
  void parallel(abi::CpuKernel kernel, const void *arguments, int64_t units, int64_t threads);

  /// Lets the workers sleep, unless more work comes soon.
  void rest() { state.store(State::Resting, std::memory_order_relaxed); }

private:
  /// Two cache lines, because processors fetch them in pairs.
  static constexpr size_t kApart = 128;

  enum class State : int { Resting, Busy, Stopping }; // NOLINT(performance-enum-size): a futex.

  struct Task {
    abi::CpuKernel kernel;
    const void *arguments;
    int64_t begin, end;
    void *scratch;

    void run() const { kernel(arguments, begin, end, scratch); }
  };

  /// Each line has one writer and one reader, so a task costs one cache miss each way.
  struct Mailbox {
    alignas(kApart) std::atomic<uint64_t> posted;
    Task task;
    alignas(kApart) std::atomic<uint64_t> finished;
  };

  void work(Mailbox &mailbox);
  bool awaitTask(const Mailbox &mailbox, uint64_t lastTicket);
  void announce(State next);

  alignas(kApart) std::atomic<State> state = State::Resting;
  alignas(kApart) uint64_t ticket = 0;
  std::byte *scratch = nullptr;
  int64_t scratchStride = 0;
  std::vector<Mailbox> mailboxes;
  std::vector<std::jthread> workers;
};

} // namespace plait
