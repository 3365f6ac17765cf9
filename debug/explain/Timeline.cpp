#include "debug/explain/Timeline.h"

#include <chrono>
#include <utility>

namespace plait {
namespace {

class HostStopwatch : public Stopwatch {
public:
  void mark() override { marks.push_back(Clock::now()); }

  std::vector<double> take() override {
    std::vector<double> seconds;
    seconds.reserve(marks.size());
    for (Clock::time_point time : marks)
      seconds.push_back(std::chrono::duration<double>(time - marks.front()).count());
    marks.clear();
    return seconds;
  }

private:
  using Clock = std::chrono::steady_clock;
  std::vector<Clock::time_point> marks;
};

/// Stands between the host code and the functions that a queue has put into its `abi::Call`.
class RecordingQueue : public Backend::Queue {
public:
  RecordingQueue(std::unique_ptr<Queue> queue, std::vector<Interval> &timeline)
      : inner(std::move(queue)), stopwatch(inner->createStopwatch()), timeline(timeline) {
    if (!stopwatch)
      stopwatch = std::make_unique<HostStopwatch>();
  }

  Outcome run(const Job &job) override {
    Job recorded = job;
    main = std::exchange(recorded.main, enter);
    current = this;
    timeline.clear();
    Outcome outcome = inner->run(recorded);
    if (failure)
      std::rethrow_exception(std::exchange(failure, nullptr));
    std::vector<double> seconds = stopwatch->take();
    for (size_t i = 0; i < timeline.size(); ++i)
      timeline[i] = {timeline[i].site, seconds[2 * i + 1], seconds[2 * i + 2]};
    return outcome;
  }

  void reserveScratch(int64_t bytes) override { inner->reserveScratch(bytes); }
  void clear(const TensorView &dense) override { inner->clear(dense); }
  void copyOut(std::byte *dense, const TensorView &to) override { inner->copyOut(dense, to); }

private:
  static int64_t enter(const abi::Call *call) {
    current->real = *call;
    abi::Call timed = *call;
    timed.parallel = [](void *runtime, abi::CpuKernel kernel, const void *words, auto... rest) {
      time(abi::siteOf(words), current->real.parallel, runtime, kernel, words, rest...);
    };
    timed.launch = [](void *runtime, int64_t kernel, const uint64_t *words, auto... rest) {
      time(abi::siteOf(words), current->real.launch, runtime, kernel, words, rest...);
    };
    timed.copy = [](auto... all) { time(Interval::kCopy, current->real.copy, all...); };
    guarded([] { current->stopwatch->mark(); });
    return current->main(&timed);
  }

  static void time(int64_t site, auto function, auto... arguments) {
    guarded([&] {
      current->timeline.push_back({site, 0, 0});
      current->stopwatch->mark();
      function(arguments...);
      current->stopwatch->mark();
    });
  }

  /// No exception may pass through the host code.
  static void guarded(auto work) {
    try {
      work();
    } catch (...) {
      current->failure = std::current_exception();
    }
  }

  static inline thread_local RecordingQueue *current;

  std::unique_ptr<Queue> inner;
  std::unique_ptr<Stopwatch> stopwatch;
  std::vector<Interval> &timeline;
  abi::MainFunction main = nullptr;
  abi::Call real{};
  std::exception_ptr failure;
};

class RecordingBackend : public Backend {
public:
  RecordingBackend(std::unique_ptr<Backend> inner, std::vector<Interval> &timeline)
      : inner(std::move(inner)), timeline(timeline) {}

  std::unique_ptr<Queue> createQueue(int threads) const override {
    return std::make_unique<RecordingQueue>(inner->createQueue(threads), timeline);
  }

  SharedTensor allocate(DType dtype, std::span<const int64_t> sizes) const override {
    return inner->allocate(dtype, sizes);
  }

private:
  std::unique_ptr<Backend> inner;
  std::vector<Interval> &timeline;
};

} // namespace

BackendFactory recordingInto(std::vector<Interval> &timeline, BackendFactory inner) {
  return [&timeline, inner = std::move(inner)](const Executable &executable) {
    return std::make_unique<RecordingBackend>(inner(executable), timeline);
  };
}

} // namespace plait
