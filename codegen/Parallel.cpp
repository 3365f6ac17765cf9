#include "codegen/Parallel.h"

#include "llvm/Support/Threading.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace plait {

void parallelFor(size_t count, const std::function<void(size_t)> &task) {
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t number = next++; number < count; number = next++)
      task(number);
  };
  size_t threads = std::min<size_t>(count, llvm::hardware_concurrency().compute_thread_count());
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < threads; ++i)
    others.push_back(std::async(work)); // If no thread can start, this one does all the work.
  work();
  for (std::future<void> &other : others)
    other.get();
}

} // namespace plait
