#include "runtime/cpu/ThreadPool.h"

#include "runtime/ProcessLock.h"
#include "runtime/cpu/FloatMode.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace plait {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostThreads = 1024;
/// How long a run that has ended keeps its share from others. A caller in a loop is back by then,
/// and would otherwise find a spinning worker on its processor.
constexpr std::chrono::microseconds kGrace{300};

constinit thread_local BorrowedThreads::ParallelFor borrowed = nullptr;

/// Runs `task(i)` for each i below `count`.
template <typename Tasks> void runOnBorrowed(int64_t count, Tasks task) {
  auto body = [](int64_t begin, int64_t end, void *tasks) {
    FloatMode mode;
    for (int64_t i = begin; i < end; ++i)
      (*static_cast<Tasks *>(tasks))(i).run();
  };
  borrowed(0, count, 1, body, &task);
}

/// Changes every few milliseconds, and costs next to nothing.
int64_t currentTick() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

} // namespace

/// It is used only under `lockProcess`.
class ThreadPool {
public:
  /// It is never destroyed, since other threads may still be running while the process exits. A
  /// forked child has none of the workers, so it can neither use them nor end them.
  static ThreadPool &get() {
    if (!instance || instance->birth != forkDepth())
      instance = new ThreadPool;
    return *instance;
  }

  static void endIdle() {
    if (!instance || instance->birth != forkDepth())
      return;
    for (Worker *worker : instance->idle)
      delete worker;
    instance->idle.clear();
  }

  void join(Team &team) {
    teams.push_back(&team);
    team.hasJoined = true;
    divide();
    resize(team);
  }

  /// Brings the team to its share, or as near as the workers that others have given back allow.
  void rebalance(Team &team) {
    if (std::ssize(team.workers) >= team.share || Clock::now() >= graceEnd)
      resize(team);
  }

  void leave(Team &team) {
    shrink(team, 0);
    std::erase(teams, &team);
    team.hasJoined = false;
    if (teams.empty())
      return;
    graceEnd = Clock::now() + kGrace;
    divide();
  }

private:
  int countProcessors() const {
    const Processors &first = *teams[0]->processors;
    if (teams.size() == 1 && teams[0]->oversubscribes)
      return teams[0]->mostThreads;
    if (std::ranges::all_of(teams, [&](Team *team) { return team->processors == &first; }))
      return first.count;
    Processors all = first;
    for (Team *team : teams)
      all.merge(*team->processors);
    return all.count;
  }

  /// Equal shares, but for what a team's limit leaves to the others.
  void divide() {
    processors = countProcessors();
    auto takenAt = [&](int level) {
      int taken = 0;
      for (Team *team : teams)
        taken += std::min(level, team->mostThreads);
      return taken;
    };
    int level = 1;
    for (int step = kMostThreads / 2; step > 0; step /= 2)
      if (takenAt(level + step) <= processors)
        level += step;
    int left = processors - takenAt(level);
    for (Team *team : teams)
      team->share.store(team->mostThreads > level ? level + (left-- > 0) : team->mostThreads,
                        std::memory_order_relaxed);
  }

  int spareProcessors() const { return processors - static_cast<int>(teams.size()) - hired; }

  void resize(Team &team) {
    size_t wanted = team.share - 1;
    shrink(team, wanted);
    while (team.workers.size() < wanted && spareProcessors() > 0)
      hire(team);
    for (int64_t i = std::ssize(idle) - std::max(spareProcessors(), 0); i-- > 0;)
      idle[i]->dismiss();
  }

  void hire(Team &team) {
    if (idle.empty()) {
      idle.reserve(hired + 1); // So that giving workers back cannot fail.
      idle.push_back(new Worker);
    }
    team.workers.push_back(idle.back());
    idle.pop_back();
    ++hired;
    team.workers.back()->hire(*team.processors);
  }

  void shrink(Team &team, size_t workers) {
    for (; team.workers.size() > workers; team.workers.pop_back(), --hired) {
      team.workers.back()->release();
      idle.push_back(team.workers.back());
    }
  }

  static inline constinit ThreadPool *instance = nullptr;

  const uint64_t birth = forkDepth();
  std::vector<Team *> teams;
  std::vector<Worker *> idle; ///< The one that worked last is at the back.
  int processors = 0, hired = 0;
  Clock::time_point graceEnd;
};

Team::Team(int limit, const Processors &processors)
    : mostThreads(std::min(limit, kMostThreads)), oversubscribes(limit > processors.count),
      processors(&processors) {
  workers.reserve(mostThreads - 1);
}

void Team::adjust() noexcept try {
  // The affinity may change at any time, as in a forked child, but each read is a system call.
  if (int64_t tick = currentTick(); !hasJoined && std::exchange(checkedTick, tick) != tick)
    processors = &processors->withCurrentMask();
  auto lock = lockProcess();
  hasJoined ? ThreadPool::get().rebalance(*this) : ThreadPool::get().join(*this);
} catch (const std::exception &) {
  share = static_cast<int>(workers.size()) + 1; // It goes on with the threads that it has.
}

void Team::parallel(abi::CpuKernel kernel, const void *arguments, int64_t units,
                    int64_t threads) noexcept {
  if (units <= 0)
    return;
  threads = std::min(threads, units);
  if (hasJoined ? share.load(std::memory_order_relaxed) != std::ssize(workers) + 1
                : threads > 1 && !borrowed)
    adjust();
  threads = std::min(threads, borrowed ? limit() : std::ssize(workers) + 1);
  if (threads <= 1)
    return kernel(arguments, 0, units, scratch);

  int64_t each = units / threads, extra = units % threads;
  auto start = [&](int64_t i) { return i * each + std::min(i, extra); };
  auto task = [&](int64_t i) {
    return Worker::Task{kernel, arguments, start(i), start(i + 1), scratch + i * scratchStride};
  };
  if (borrowed)
    return runOnBorrowed(threads, task);
  for (int64_t i = 1; i < threads; ++i)
    workers[i - 1]->start(task(i));
  task(0).run();
  for (int64_t i = 1; i < threads; ++i)
    workers[i - 1]->finish();
}

void Team::disband() {
  if (!hasJoined)
    return;
  auto lock = lockProcess();
  ThreadPool::get().leave(*this);
}

BorrowedThreads::BorrowedThreads(ParallelFor parallelFor)
    : previous(std::exchange(borrowed, parallelFor)) {}

BorrowedThreads::~BorrowedThreads() { borrowed = previous; }

void endIdleWorkers() {
  auto lock = lockProcess();
  ThreadPool::endIdle();
}

} // namespace plait
