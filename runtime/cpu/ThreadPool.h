// The process has one pool of workers, which all models share. A run's own thread always works. The
// pool lends it workers only for processors that no other run's thread needs, and shares those out
// anew, between two kernels, whenever a run begins or ends.
#pragma once

#include "runtime/cpu/Worker.h"

#include <vector>

namespace plait {

/// The threads of one run at a time. The caller is thread 0. Thread i always gets the i-th range of
/// units, and so finds in its cache what it wrote in the kernel before.
class Team {
public:
  /// If `limit` is more than `processors`, it gets that many threads whenever it runs alone.
  explicit Team(int limit, const Processors &processors = Processors::current());
  ~Team() { disband(); }

  int64_t limit() const { return mostThreads; }

  /// From now on thread i has the scratch area at `first + i*stride`.
  void setScratch(std::byte *first, int64_t stride) {
    scratch = first;
    scratchStride = stride;
  }

  /// As `abi::Call::parallel`. A kernel that is worth several threads has the team take its share
  /// of the pool, whose workers then spin until `disband`.
  void parallel(abi::CpuKernel kernel, const void *arguments, int64_t units,
                int64_t threads) noexcept;
  void disband();

private:
  friend class ThreadPool;

  void adjust() noexcept;

  const int mostThreads;
  const bool oversubscribes;
  const Processors *processors;
  int64_t checkedTick = -1; ///< When the caller's affinity was last read.
  std::byte *scratch = nullptr;
  int64_t scratchStride = 0;
  std::vector<Worker *> workers;
  bool hasJoined = false;
  /// The threads that it should have, the caller's included. Other teams change it.
  std::atomic<int> share = 0;
};

/// While it lives, this thread's runs use the threads of another library and leave the pool alone.
/// Those spin after that library's own work, and would take the processors from the pool's.
class BorrowedThreads {
public:
  /// Calls `body` on parts of [begin, end) in parallel, and returns when all are done.
  using ParallelFor = int32_t (*)(int64_t begin, int64_t end, int64_t grain,
                                  void (*body)(int64_t begin, int64_t end, void *context),
                                  void *context);

  /// Null stands for the pool.
  explicit BorrowedThreads(ParallelFor parallelFor);
  BorrowedThreads(const BorrowedThreads &) = delete;
  BorrowedThreads &operator=(const BorrowedThreads &) = delete;
  ~BorrowedThreads();

private:
  ParallelFor previous;
};

void endIdleWorkers();

} // namespace plait
