#include "runtime/cpu/ThreadPool.h"

#include "support/Error.h"

#include <algorithm>
#include <chrono>
#include <system_error>

namespace plait {
namespace {

/// 7 microseconds on Zen 3. Two threads that share a processor lose twice this in each kernel.
constexpr int kPausesBetweenYields = 256;
/// Covers the gap between calls in a loop, where waking would cost more than a small model.
constexpr std::chrono::microseconds kSpinBeforeSleep{500};

/// Waits a little for `counter` to pass `value`. If it does not, the thread that should change it
/// may lack a processor, so this one offers its own.
bool spinUntilAbove(const std::atomic<uint64_t> &counter, uint64_t value) {
  for (int i = 0; i < kPausesBetweenYields; ++i) {
    if (counter.load(std::memory_order_acquire) > value)
      return true;
    __builtin_ia32_pause();
  }
  std::this_thread::yield();
  return false;
}

} // namespace

ThreadPool::ThreadPool(int threads) : mailboxes(threads - 1) {
  workers.reserve(mailboxes.size());
  try {
    for (Mailbox &mailbox : mailboxes)
      workers.emplace_back([this, &mailbox] { work(mailbox); });
  } catch (const std::system_error &error) {
    announce(State::Stopping);
    throw Error("cannot start {} threads: {}", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { announce(State::Stopping); }

void ThreadPool::setScratch(std::byte *first, int64_t stride) {
  scratch = first;
  scratchStride = stride;
}

void ThreadPool::parallel(abi::CpuKernel kernel, const void *arguments, int64_t units,
                          int64_t threads) {
  if (units <= 0)
    return;
  threads = std::min({threads, units, size()});
  if (threads <= 1)
    return kernel(arguments, 0, units, scratch);

  int64_t share = units / threads, extra = units % threads;
  auto start = [&](int64_t i) { return i * share + std::min(i, extra); };
  auto task = [&](int64_t i) {
    return Task{kernel, arguments, start(i), start(i + 1), scratch + i * scratchStride};
  };
  uint64_t lastTicket = ticket++;
  for (int64_t i = 1; i < threads; ++i) {
    mailboxes[i - 1].task = task(i);
    mailboxes[i - 1].posted.store(ticket, std::memory_order_release);
  }
  if (state.load(std::memory_order_relaxed) != State::Busy)
    announce(State::Busy);
  task(0).run();
  for (int64_t i = 1; i < threads; ++i)
    while (!spinUntilAbove(mailboxes[i - 1].finished, lastTicket)) {
    }
}

void ThreadPool::work(Mailbox &mailbox) {
  for (uint64_t current = 0; awaitTask(mailbox, current);) {
    current = mailbox.posted.load(std::memory_order_relaxed);
    mailbox.task.run();
    mailbox.finished.store(current, std::memory_order_release);
  }
}

bool ThreadPool::awaitTask(const Mailbox &mailbox, uint64_t lastTicket) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point bedtime = Clock::time_point::max();
  while (!spinUntilAbove(mailbox.posted, lastTicket)) {
    State now = state.load();
    if (now == State::Stopping)
      return false;
    if (now == State::Busy)
      bedtime = Clock::time_point::max();
    else if (Clock::now() < bedtime)
      bedtime = std::min(bedtime, Clock::now() + kSpinBeforeSleep);
    else
      state.wait(State::Resting);
  }
  return true;
}

void ThreadPool::announce(State next) {
  state.store(next);
  state.notify_all();
}

} // namespace plait
