#include "runtime/cpu/Worker.h"

#include "runtime/cpu/FloatMode.h"

#include <chrono>
#include <csignal>
#include <pthread.h>

namespace plait {
namespace {

/// 7 microseconds on Zen 3. Two threads that share a processor lose twice this in each kernel.
constexpr int kPausesBetweenYields = 256;
/// Covers the gap between calls in a loop, where waking would cost more than a small model.
constexpr std::chrono::microseconds kSpinBeforeSleep{500};

void pauseBriefly() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Waits a little for `counter` to pass `value`. If it does not, the thread that should change it
/// may lack a processor, so this one offers its own.
bool spinUntilAbove(const std::atomic<uint64_t> &counter, uint64_t value) {
  for (int i = 0; i < kPausesBetweenYields; ++i) {
    if (counter.load(std::memory_order_acquire) > value)
      return true;
    pauseBriefly();
  }
  std::this_thread::yield();
  return false;
}

/// Threads that start while it lives leave the process's signals to the application's threads.
/// They still take their own faults, and a profiler's ticks.
class BlockedSignals {
public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF})
      sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }

private:
  sigset_t previous{};
};

} // namespace

Worker::Worker() {
  sem_init(&alarm, 0, 0);
  BlockedSignals blocked;
  thread = std::thread([this] { work(); });
}

Worker::~Worker() {
  wake(Mode::Ending);
  thread.join();
  sem_destroy(&alarm);
}

void Worker::hire(const Processors &processors) {
  if (place != &processors)
    processors.confine(thread.native_handle());
  place = &processors;
  wake(Mode::Hired);
}

void Worker::dismiss() {
  Mode idle = Mode::Idle;
  mode.compare_exchange_strong(idle, Mode::Dismissed);
}

void Worker::finish() const {
  while (!spinUntilAbove(finished, tickets - 1)) {
  }
}

void Worker::wake(Mode next) {
  if (mode.exchange(next) == Mode::Asleep)
    sem_post(&alarm);
}

void Worker::work() {
  pthread_setname_np(pthread_self(), "plait-worker");
  FloatMode floatMode;
  for (uint64_t ticket = 0; awaitTask(ticket);) {
    task.run();
    finished.store(++ticket, std::memory_order_release);
  }
}

bool Worker::awaitTask(uint64_t lastTicket) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point bedtime = Clock::time_point::max();
  while (!spinUntilAbove(posted, lastTicket)) {
    Mode now = mode.load();
    if (now == Mode::Ending)
      return false;
    if (now == Mode::Idle && Clock::now() < bedtime) {
      bedtime = std::min(bedtime, Clock::now() + kSpinBeforeSleep);
      continue;
    }
    bedtime = Clock::time_point::max();
    if (now != Mode::Hired && mode.compare_exchange_strong(now, Mode::Asleep))
      while (sem_wait(&alarm) != 0) {
      }
  }
  return true;
}

} // namespace plait
