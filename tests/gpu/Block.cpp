#include "tests/gpu/Block.h"

#include "tests/gpu/GuardedMemory.h"
#include "tests/gpu/Warp.h"

#include <algorithm>
#include <deque>
#include <fmt/format.h>
#include <memory>
#include <numeric>

namespace plait::emulator {
namespace {

/// Saves the current stack in `from`, and goes on where `to` was saved. Unlike `swapcontext`, it
/// makes no system call.
[[gnu::naked, gnu::noinline]] void switchStacks(void ** /*from*/, void * /*to*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}
constexpr int kSavedRegisters = 6;

std::vector<int64_t> shuffled(int64_t count, std::mt19937 &random) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

struct Copy {
  std::byte *to;
  std::array<std::byte, 16> bytes;
  size_t size;
  int64_t group;
};

struct Fiber : Thread {
  void *stack;
  std::pair<Request, int64_t> waitsAt;
  std::deque<Copy> copies;
  int64_t groups;
};

class Block {
public:
  Block(const Launch &launch, std::mt19937 &random)
      : launch(launch), random(random), shared(launch.sharedBytes), fibers(launch.threads),
        stacks(std::make_unique_for_overwrite<void *[]>(launch.threads * kStackWords)) {}

  void run(int64_t number) {
    current = this;
    std::ranges::fill(shared.bytes, std::byte{kPoison});
    lanes = shuffled(kWarpSize, random);
    for (int64_t id = 0; id < launch.threads; ++id)
      reset(fibers[id], id, number);
    do {
      for (int64_t warp : shuffled(launch.threads / kWarpSize, random))
        runWarp(std::span(fibers).subspan(warp * kWarpSize, kWarpSize));
      requireConvergence(fibers, "the threads of a block do not all reach the same barrier");
    } while (fibers[0].waitsAt.first != Request::Exit);
  }

private:
  /// Not a round number, so that the tops of the stacks fall in different cache sets.
  static constexpr int64_t kStackWords = (32 << 10) + 40;
  static thread_local Block *current;

  void require(bool holds, std::string_view otherwise) const {
    if (holds)
      return;
    fmt::println(stderr, "emulated GPU, kernel {}: {}", launch.name, otherwise);
    std::abort();
  }

  void requireConvergence(std::span<const Fiber> group, std::string_view otherwise) const {
    auto agrees = [&](const Fiber &fiber) { return fiber.waitsAt == group[0].waitsAt; };
    require(std::ranges::all_of(group, agrees), otherwise);
  }

  void requireShared(uint64_t address, size_t size) const {
    require(address % size == 0, "a misaligned address in shared memory");
    require(shared.contains(address, size), "an access outside shared memory");
  }

  void reset(Fiber &fiber, int64_t id, int64_t block) {
    static_cast<Thread &>(fiber) = {.request =
                                        [](Thread *thread, Request request, int64_t site) {
                                          current->serve(*static_cast<Fiber *>(thread), request,
                                                         site);
                                        },
                                    .parameters = launch.parameters.data(),
                                    .shared = shared.bytes.data(),
                                    .id = id,
                                    .block = block};
    fiber.copies.clear();
    fiber.groups = 0;
    // The first switch returns into `start`, with the stack aligned as after a call.
    void **top = &stacks[(id + 1) * kStackWords - 2];
    top[0] = reinterpret_cast<void *>(&start);
    fiber.stack = static_cast<void *>(top - kSavedRegisters);
  }

  static void start() {
    Fiber &fiber = *current->running;
    current->launch.function(&fiber);
    current->require(fiber.misalignment == 0, "a misaligned load or store");
    current->serve(fiber, Request::Exit, 0);
  }

  /// Runs on the fiber's stack.
  void serve(Fiber &fiber, Request request, int64_t site) {
    if (request == Request::CopyAsync) {
      startCopy(fiber);
    } else if (request == Request::CommitCopies) {
      ++fiber.groups;
    } else if (request == Request::AwaitCopies) {
      int64_t done = fiber.groups - static_cast<int64_t>(fiber.operands[0]);
      for (auto &copies = fiber.copies; !copies.empty() && copies[0].group < done;
           copies.pop_front())
        std::memcpy(copies[0].to, copies[0].bytes.data(), copies[0].size);
    } else {
      fiber.waitsAt = {request, site};
      switchStacks(&fiber.stack, scheduler);
    }
  }

  void startCopy(Fiber &fiber) const {
    auto [to, from, size, readSize] = fiber.operands;
    require((size == 4 || size == 8 || size == 16) && readSize <= size, "a copy of a bad size");
    requireShared(to, size);
    require(from % size == 0, "a copy from a misaligned address");
    Copy &copy = fiber.copies.emplace_back(Copy{at(to), {}, size, fiber.groups});
    std::copy_n(at(from), readSize, copy.bytes.begin());
    std::memset(copy.to, kPoison, size);
  }

  /// Until it reaches a barrier or its end.
  void runWarp(std::span<Fiber> members) {
    Warp warp;
    std::ranges::transform(members, warp.begin(), [](Fiber &fiber) { return &fiber; });
    while (true) {
      for (int64_t lane : lanes) {
        running = &members[lane];
        switchStacks(&scheduler, running->stack);
      }
      requireConvergence(members, "the threads of a warp do not all reach the same instruction");
      Request request = members[0].waitsAt.first;
      if (request == Request::Shuffle) {
        shuffle(warp);
      } else if (request == Request::MultiplyHalves) {
        multiplyHalves(warp);
      } else if (request == Request::LoadMatrices) {
        for (const Fiber &fiber : members)
          requireShared(fiber.operands[0], 16);
        loadMatrices(warp);
      } else {
        return;
      }
    }
  }

  const Launch &launch;
  std::mt19937 &random;
  GuardedMemory shared;
  std::vector<Fiber> fibers;
  std::unique_ptr<void *[]> stacks;
  std::vector<int64_t> lanes; // In the order in which they run.
  Fiber *running = nullptr;
  void *scheduler = nullptr;
};

thread_local Block *Block::current = nullptr;

} // namespace

void run(const Launch &launch, std::mt19937 &random) {
  Block block(launch, random);
  for (int64_t number : shuffled(launch.blocks, random))
    block.run(number);
}

} // namespace plait::emulator
