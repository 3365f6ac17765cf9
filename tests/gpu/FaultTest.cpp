// The emulator is only worth something if wrong kernels fail on it. Each test plants one fault in
// the real emitters' code.
#include "tests/codegen/Runner.h"
#include "tests/gpu/Emulator.h"
#include "tests/support/Programs.h"

namespace plait::test {
namespace {

using emulator::EmulatedInstructions;

// Its last step reads the stage that the epilogue writes over, so every barrier matters.
constexpr const char *kMatmul = R"(
  func.func @main(%a: tensor[32, 2304]f16, %b: tensor[2304, 32]f16) -> tensor[32, 32]f32 {
    %c = plait.matmul %a, %b {dtype = #plait.dtype<f32>}
        : (tensor[32, 2304]f16, tensor[2304, 32]f16) -> tensor[32, 32]f32
    return %c : tensor[32, 32]f32
  })";

constexpr const char *kSum = R"(
  func.func @main(%x: tensor[4, 2048]f32) -> tensor[4, 1]f32 {
    %y = plait.reduce add %x [1] : (tensor[4, 2048]f32) -> tensor[4, 1]f32
    return %y : tensor[4, 1]f32
  })";

template <typename Instructions> bool isRight(const char *text) {
  Program program = parseProgram(text);
  std::vector<Tensor> inputs = randomInputs(program);
  Tensor expected = interpret(program.main(), {}, inputs).front();
  Runner runner{Target::cuda(90),
                {.backend = emulator::kernelBackend<Instructions>()},
                emulator::createBackend};
  return agree(runner(program, inputs).front(), expected);
}

class Emulator : public testing::Test {
protected:
  Emulator() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(Emulator, PassesTheKernelsAsTheyAre) {
  EXPECT_TRUE(isRight<EmulatedInstructions>(kMatmul));
  EXPECT_TRUE(isRight<EmulatedInstructions>(kSum));
}

template <int Missing> struct WithoutBarrier : EmulatedInstructions {
  using EmulatedInstructions::EmulatedInstructions;
  void barrier() override {
    if (count++ != Missing)
      EmulatedInstructions::barrier();
  }
  int count = 0;
};

TEST_F(Emulator, CatchesEachMissingBarrier) {
  EXPECT_FALSE(isRight<WithoutBarrier<0>>(kSum));
  EXPECT_FALSE(isRight<WithoutBarrier<0>>(kMatmul));
  EXPECT_FALSE(isRight<WithoutBarrier<1>>(kMatmul));
  EXPECT_FALSE(isRight<WithoutBarrier<2>>(kMatmul));
}

TEST_F(Emulator, CatchesAMissingWait) {
  struct Faulty : EmulatedInstructions {
    using EmulatedInstructions::EmulatedInstructions;
    void awaitCopies(int) override {}
  };
  EXPECT_FALSE(isRight<Faulty>(kMatmul));
}

TEST_F(Emulator, CatchesAWaitForOneGroupTooFew) {
  struct Faulty : EmulatedInstructions {
    using EmulatedInstructions::EmulatedInstructions;
    void awaitCopies(int pending) override { EmulatedInstructions::awaitCopies(pending + 1); }
  };
  EXPECT_FALSE(isRight<Faulty>(kMatmul));
}

TEST_F(Emulator, CatchesAFragmentInTheWrongLayout) {
  struct Faulty : EmulatedInstructions {
    using EmulatedInstructions::EmulatedInstructions;
    Val loadMatrices(llvm::Value *line, bool) override {
      return EmulatedInstructions::loadMatrices(line, false);
    }
  };
  EXPECT_FALSE(isRight<Faulty>(kMatmul));
}

TEST_F(Emulator, CatchesABarrierThatSomeWarpsSkip) {
  struct Faulty : EmulatedInstructions {
    using EmulatedInstructions::EmulatedInstructions;
    void barrier() override {
      code.when(threadId() < cuda::kWarp, [&] { EmulatedInstructions::barrier(); });
    }
  };
  EXPECT_DEATH(isRight<Faulty>(kSum), "do not all reach the same barrier");
}

TEST_F(Emulator, CatchesAShuffleInDivergentCode) {
  struct Faulty : EmulatedInstructions {
    using EmulatedInstructions::EmulatedInstructions;
    Val shuffle(Val word, int mask) override {
      auto real = [&] { return EmulatedInstructions::shuffle(word, mask); };
      return code.choose(threadId() < 1, real, real);
    }
  };
  EXPECT_DEATH(isRight<Faulty>(kSum), "do not all reach the same instruction");
}

/// Moves the first operand, and shared memory, by so many bytes.
template <int Global, int Shared> struct Shifted : EmulatedInstructions {
  using EmulatedInstructions::EmulatedInstructions;
  llvm::Value *parameter(size_t number, llvm::Type *type) override {
    llvm::Value *word = EmulatedInstructions::parameter(number, type);
    return number == 0 ? code.address({word, DType::U8}, Global) : word;
  }
  llvm::Value *sharedMemory() override {
    return code.address({EmulatedInstructions::sharedMemory(), DType::U8}, Shared);
  }
};

TEST_F(Emulator, CatchesMisalignedAccesses) {
  EXPECT_DEATH((isRight<Shifted<4, 0>>(kSum)), "a misaligned load or store");
  EXPECT_DEATH((isRight<Shifted<8, 0>>(kMatmul)), "a copy from a misaligned address");
  EXPECT_DEATH((isRight<Shifted<0, 8>>(kMatmul)), "a misaligned address in shared memory");
}

TEST_F(Emulator, CatchesAccessesOutOfBounds) {
  EXPECT_EXIT((isRight<Shifted<16, 0>>(kSum)), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EXIT((isRight<Shifted<0, 16>>(kSum)), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_DEATH((isRight<Shifted<0, -16>>(kMatmul)), "an access outside shared memory");
}

} // namespace
} // namespace plait::test
