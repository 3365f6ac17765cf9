// These run under ThreadSanitizer, which also sees the races that a given run gets away with.
#include "runtime/cpu/ThreadPool.h"
#include "tests/runtime/Fixtures.h"
#include "tests/runtime/Handles.h"

#include <list>
#include <random>
#include <thread>

namespace plait::runtime {
namespace {

constexpr int kCells = 24;

struct Cells {
  std::array<uint64_t, kCells> values{};
  std::array<bool, kCells> hasFailed{};
};

/// A task that mixes the cells that it names into those that it writes.
struct Step {
  struct Span {
    int begin, size;
  };
  enum Kind : uint8_t { Synchronous, Asynchronous, Failing, Clearing, Waiting };

  explicit Step(std::mt19937 &random) : salt(random()), priority(static_cast<int>(random() % 5)) {
    unsigned roll = random() % 100;
    kind = roll < 2 ? Failing : roll < 20 ? Clearing : roll < 24 ? Waiting : Kind(roll % 4 == 0);
    auto draw = [&](size_t count, int longest) {
      std::vector<Span> spans(count);
      for (Span &span : spans) {
        span.size = 1 + static_cast<int>(random() % longest);
        span.begin = static_cast<int>(random() % (kCells - span.size + 1));
      }
      return spans;
    };
    reads = draw(kind < Clearing ? random() % 4 : 0, 3);
    writes = kind < Clearing ? draw(random() % 3, 3) : draw(1, 12);
  }

  static void forEach(const std::vector<Span> &spans, auto action) {
    for (Span span : spans)
      for (int cell = span.begin; cell < span.begin + span.size; ++cell)
        action(cell);
  }

  void compute(Cells &cells) const {
    uint64_t mix = salt;
    forEach(reads, [&](int cell) { mix = mix * 31 + cells.values[cell]; });
    forEach(writes, [&](int cell) { cells.values[cell] = cells.values[cell] * 33 + mix; });
  }

  /// Returns whether it names a cell that has failed.
  bool runSerially(Cells &cells) const {
    bool meetsFailure = false;
    for (const std::vector<Span> *spans : {&reads, &writes})
      forEach(*spans, [&](int cell) { meetsFailure |= cells.hasFailed[cell]; });
    bool fails = kind == Failing || (meetsFailure && kind != Clearing);
    if (kind != Waiting)
      forEach(writes, [&](int cell) { cells.hasFailed[cell] = fails; });
    if (kind <= Asynchronous && !fails)
      compute(cells);
    return meetsFailure;
  }

  uint64_t salt;
  int priority;
  Kind kind;
  std::vector<Span> reads, writes;
};

/// Pushes random steps on cells of its own, and compares them with serial execution.
class Schedule {
public:
  explicit Schedule(Engine &engine) : engine(engine) {}

  void check(unsigned seed) {
    std::mt19937 random(seed);
    for (int i = 0; i < 400; ++i)
      push(Step(random));
    failureOf([&] { engine.wait(whole); });
    EXPECT_EQ(actual.values, expected.values) << "seed " << seed;
    for (int cell = 0; cell < kCells; ++cell)
      expectAfterWaiting({cell, 1}, expected.hasFailed[cell]);
  }

private:
  std::vector<Tensor> handlesFor(const std::vector<Step::Span> &spans) {
    std::vector<Tensor> handles;
    handles.reserve(spans.size());
    for (Step::Span span : spans)
      handles.push_back(Tensor::wrap(&actual.values[span.begin], {span.size}));
    return handles;
  }

  void expectAfterWaiting(Step::Span span, bool fails) {
    EXPECT_EQ(failureOf([&] { engine.wait(handlesFor({span})[0]); }).code() != PLAIT_OK, fails);
    Step::forEach({span}, [&](int cell) { EXPECT_EQ(actual.values[cell], expected.values[cell]); });
  }

  void push(const Step &step) {
    bool meetsFailure = step.runSerially(expected);
    std::vector<Tensor> reads = handlesFor(step.reads), writes = handlesFor(step.writes);
    plait_task_options options{.priority = step.priority};
    switch (step.kind) {
    case Step::Synchronous:
      return engine.push([this, step](void *) { step.compute(actual); }, reads, writes, options);
    case Step::Asynchronous:
      return engine.pushAsync(
          [this, step, &thread = threads.emplace_back()](void *, Completion completion) {
            thread = std::jthread([this, step, completion = std::move(completion)]() mutable {
              step.compute(actual);
              completion.finish();
            });
          },
          reads, writes, options);
    case Step::Failing:
      return engine.push([](void *) { throw std::runtime_error("no"); }, reads, writes, options);
    case Step::Clearing:
      return engine.clearFailure(writes[0]);
    case Step::Waiting:
      return expectAfterWaiting(step.writes[0], meetsFailure);
    }
  }

  Engine &engine;
  Cells actual, expected;
  Tensor whole = Tensor::wrap(actual.values.data(), {kCells});
  std::list<std::jthread> threads;
};

TEST(Races, RandomSchedulesEqualSerialExecution) {
  Engine engine({.threads = 4});
  auto pusher = [&](unsigned first) {
    for (unsigned seed = first; seed < first + 4; ++seed) {
      Schedule schedule(engine);
      schedule.check(seed);
      failureOf([&] { engine.waitAll(); });
    }
  };
  std::jthread other(pusher, 100);
  pusher(0);
}

TEST(Races, ManyThreadsAndAnEngineRunOneModel) {
  Model model = loadModel(gatherExecutable());
  Tensor indices = tensorOf(std::vector<int64_t>(50, 1));
  Engine engine;
  std::vector<std::jthread> callers;
  for (int threads = 1; threads <= 4; ++threads)
    callers.emplace_back([&, threads] {
      Context context(model, {.threads = threads});
      Tensor x = tensorOf(std::vector<float>(50));
      for (int i = 0; i < 20; ++i) {
        engine.push(model, {indices, context.run({indices, x})[0]}, {x});
        engine.wait(x);
      }
      EXPECT_THAT(elementsOf<float>(x), testing::Each(800));
    });
}

TEST(Races, AContextRefusesASecondCallerRatherThanCorruptItself) {
  Context context(loadModel(gatherExecutable()), {.threads = 1});
  std::vector inputs{tensorOf(std::vector<int64_t>(999, 1)), tensorOf(std::vector<float>(999))};
  std::atomic<bool> wasRefused = false;
  auto caller = [&] {
    while (!wasRefused)
      if (Error failure = failureOf([&] { context.run(inputs); }); failure.code() != PLAIT_OK) {
        EXPECT_EQ(failure.code(), PLAIT_INVALID_STATE);
        wasRefused = true;
      }
  };
  std::jthread other(caller);
  caller();
}

TEST(Races, TeamsThatComeAndGoRunEachUnitOnce) {
  static const Processors six{.mask = Processors::current().mask, .quota = 6, .count = 6};
  auto caller = [](unsigned seed) {
    std::mt19937 random(seed);
    Team team(static_cast<int>(2 + seed), six);
    std::array<int, 17> counts{};
    auto count = [](const void *first, int64_t begin, int64_t end, void *) {
      for (int64_t unit = begin; unit < end; ++unit)
        ++static_cast<int *>(const_cast<void *>(first))[unit];
    };
    for (int kernel = 1; kernel <= 200; ++kernel) {
      team.parallel(count, counts.data(), counts.size(), 1 + static_cast<int64_t>(random() % 8));
      ASSERT_THAT(counts, testing::Each(kernel));
      if (random() % 4 == 0)
        team.disband();
      if (random() % 16 == 0)
        endIdleWorkers();
    }
  };
  std::vector<std::jthread> callers;
  for (unsigned seed = 0; seed < 3; ++seed)
    callers.emplace_back(caller, seed);
}

} // namespace
} // namespace plait::runtime
