// What the runtime leaves alone in the process that hosts it.
#include "tests/runtime/Fixtures.h"
#include "tests/runtime/Handles.h"

#include <fstream>
#include <future>
#include <malloc.h>
#include <random>
#include <sys/wait.h>
#include <thread>
#include <xmmintrin.h>

static std::atomic<int64_t> allocationCount;

// These stand in for the C library's, on every thread and for `new` too.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t bytes) noexcept { return ++allocationCount, __libc_malloc(bytes); }
void *calloc(size_t n, size_t bytes) noexcept { return ++allocationCount, __libc_calloc(n, bytes); }
void *realloc(void *old, size_t bytes) noexcept {
  return ++allocationCount, __libc_realloc(old, bytes);
}
void *aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return ++allocationCount, __libc_memalign(alignment, bytes);
}
int posix_memalign(void **memory, size_t alignment, size_t bytes) noexcept {
  *memory = aligned_alloc(alignment, bytes);
  return *memory ? 0 : ENOMEM;
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace plait::runtime {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::vector<fs::path> workerFolders() {
  std::vector<fs::path> folders;
  for (const fs::path &folder : fs::directory_iterator("/proc/self/task"))
    if (std::string name; std::ifstream(folder / "comm") >> name && name == "plait-worker")
      folders.push_back(folder);
  return folders;
}

/// The value of a line of a thread's `status`.
std::string statusOf(const fs::path &thread, std::string_view key) {
  std::ifstream words(thread / "status");
  std::string word;
  while (words >> word && word != key) {
  }
  words >> word;
  return word;
}

bool comesTrue(const std::function<bool()> &condition) {
  for (int i = 0; i < 20000 && !condition(); ++i)
    std::this_thread::sleep_for(1ms);
  return condition();
}

bool holdsInAChild(const std::function<bool()> &claim) {
  pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(claim() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

class Guest : public testing::Test {
protected:
  Guest() {
    plait_runtime_trim();
    comesTrue([] { return workerFolders().empty(); });
  }

  bool runsRight(Context &own) const {
    return elementsOf<float>(own.run({indices, x})[0]) == std::vector<float>(64, 21);
  }

  Model model = loadModel(gatherExecutable());
  Context context{model, {.threads = 3}};
  Tensor indices = tensorOf(std::vector<int64_t>(64, 1)), x = tensorOf(std::vector<float>(64, 1));
};

TEST_F(Guest, AllocatesNothingInAWarmRun) {
  std::vector<float> memory(128);
  std::vector inputs{indices, x}, dense{Tensor::wrap(memory.data(), {64})},
      strided{stridedOver<float>(memory.data(), {64}, {2})};
  auto countInRuns = [&] {
    int64_t before = allocationCount;
    context.runInto(inputs, dense);
    context.runInto(inputs, strided);
    return allocationCount - before;
  };
  EXPECT_GT(countInRuns(), 0);
  EXPECT_EQ(countInRuns(), 0);
}

TEST_F(Guest, KeepsMemoryFlatOverChangingShapes) {
  std::vector<int64_t> zeros(1000);
  std::vector<float> ones(2000, 1);
  context = Context(model, {.threads = 1});
  std::mt19937 random(1);
  auto bytesAfter = [&](int runs) {
    for (int64_t size = 1000; runs-- > 0; size = static_cast<int64_t>(random() % 200))
      context.run(
          {Tensor::wrap(zeros.data(), {size}), stridedOver<float>(ones.data(), {size}, {2})});
    return mallinfo().uordblks + mallinfo().hblkhd;
  };
  int warm = bytesAfter(1000);
  EXPECT_LT(bytesAfter(100000), warm + (64 << 10)); // Less than a byte for each run.
}

TEST_F(Guest, SharesOnePoolBetweenModels) {
  Context other(loadModel(gatherExecutable(2)), {.threads = 3});
  context.run({indices, x});
  other.run({indices, x});
  EXPECT_EQ(workerFolders().size(), 2);
}

TEST_F(Guest, SleepsWhenIdle) {
  context.run({indices, x});
  ASSERT_FALSE(workerFolders().empty());
  for (const fs::path &worker : workerFolders())
    EXPECT_TRUE(comesTrue([&] { return statusOf(worker, "State:") == "S"; }));
}

/// Returns the one processor that this thread may now use.
int pinThisThread() {
  int processor = sched_getcpu();
  cpu_set_t one{};
  CPU_SET(processor, &one);
  sched_setaffinity(0, sizeof(one), &one);
  return processor;
}

TEST_F(Guest, KeepsWorkersWithinTheCallersAffinity) {
  context.run({indices, x});
  std::jthread pinned([&] {
    int processor = pinThisThread();
    Context(model, {.threads = 3}).run({indices, x});
    ASSERT_EQ(workerFolders().size(), 2);
    for (const fs::path &worker : workerFolders())
      EXPECT_EQ(statusOf(worker, "Cpus_allowed_list:"), std::to_string(processor));
  });
}

TEST_F(Guest, StartsNoWorkersInAChildThatIsPinnedToOneProcessor) {
  Context inherited(model);
  EXPECT_TRUE(holdsInAChild([&] {
    pinThisThread();
    return runsRight(inherited) && workerFolders().empty();
  }));
}

TEST_F(Guest, LeavesSignalsToTheApplicationsThreads) {
  context.run({indices, x});
  uint64_t blocked = std::stoull(statusOf(workerFolders().at(0), "SigBlk:"), nullptr, 16);
  EXPECT_TRUE(blocked >> (SIGTERM - 1) & 1);
}

TEST_F(Guest, RunsInAChildThatIsForkedDuringOtherRuns) {
  ASSERT_TRUE(runsRight(context));
  std::jthread busy([&](const std::stop_token &stop) {
    for (Context own(model, {.threads = 2}); !stop.stop_requested();)
      EXPECT_TRUE(runsRight(own));
  });
  for (int i = 0; i < 20; ++i)
    ASSERT_TRUE(holdsInAChild([&] { return runsRight(context) && workerFolders().size() == 2; }));
}

TEST_F(Guest, HasAForkedChildCreateItsOwnEngine) {
  Engine engine;
  std::promise<void> gate;
  engine.push([&](void *) { gate.get_future().wait(); }, {}, {x});
  EXPECT_TRUE(holdsInAChild([&] {
    bool isRefused = failureOf([&] { engine.wait(x); }).code() == PLAIT_INVALID_STATE;
    engine = Engine();
    std::vector<Tensor> outputs = context.createOutputs({indices, x});
    engine.push(model, {indices, x}, outputs);
    engine.waitAll();
    return isRefused && outputs[0].elements<float>()[0] == 21;
  }));
  gate.set_value();
  engine.waitAll();
}

TEST_F(Guest, NeitherUsesNorChangesTheCallersFloatingPointMode) {
  // A denormal result, an inexact one that rounds down, and an invalid one.
  constexpr float kTiny = std::numeric_limits<float>::denorm_min();
  Executable executable = gatherExecutable();
  executable.weights = {vectorOf<float>(DType::F32, {kTiny, 1, INFINITY, 0})};
  context = Context(loadModel(executable), {.threads = 2});
  std::vector inputs{tensorOf<int64_t>({0, 1, 2, 0, 1, 2}),
                     tensorOf<float>({kTiny, 1e-10, -INFINITY, kTiny, 1e-10, -INFINITY})};

  // Flushes denormals, rounds up, and traps on everything. The worker starts in this mode.
  constexpr unsigned kHostile = 0x8040 | _MM_ROUND_UP;
  unsigned usual = _mm_getcsr();
  _mm_setcsr(kHostile);
  std::vector<Tensor> outputs = context.run(inputs);
  unsigned afterwards = _mm_getcsr();
  _mm_setcsr(usual);

  EXPECT_EQ(afterwards, kHostile);
  EXPECT_THAT(elementsOf<float>(outputs[0]),
              testing::ElementsAre(2 * kTiny, 1, testing::IsNan(), 2 * kTiny, 1, testing::IsNan()));
}

} // namespace
} // namespace plait::runtime
