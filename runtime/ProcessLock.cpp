#include "runtime/ProcessLock.h"

#include <pthread.h>

namespace plait {
namespace {

constinit std::mutex mutex;
constinit uint64_t depth = 0;

// Registered at load, so that it runs after the handlers of code that calls the runtime.
[[gnu::constructor]] void watchForks() {
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                 [] {
                   ++depth;
                   mutex.unlock();
                 });
}

} // namespace

std::unique_lock<std::mutex> lockProcess() { return std::unique_lock(mutex); }

uint64_t forkDepth() { return depth; }

} // namespace plait
