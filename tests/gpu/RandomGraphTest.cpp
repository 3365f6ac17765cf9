// Random graphs give on the emulator what the interpreter gives, and their PTX assembles. To try
// more of them:
//
//   ./dev bazel test //tests/gpu:gpu_test --test_env=PLAIT_SEEDS=0..999
#include "tests/support/RandomGraph.h"

#include "tests/codegen/Runner.h"
#include "tests/gpu/Emulator.h"

#include "llvm/Support/Program.h"

namespace plait::test {
namespace {

class RandomGraphs : public testing::TestWithParam<uint64_t> {
protected:
  testing::AssertionResult emulate(GraphOptions options) {
    target.precision = options.precision;
    return randomGraph(GetParam(), options)
        .check(Runner{target, {.backend = emulator::kernelBackend()}, emulator::createBackend});
  }

  Target target = Target::cuda(90);
};

TEST_P(RandomGraphs, OnTheEmulator) { EXPECT_TRUE(emulate({})); }

TEST_P(RandomGraphs, InLowerPrecision) {
  EXPECT_TRUE(emulate({.steps = 6, .precision = GetParam() % 2 ? DType::BF16 : DType::F16}));
}

// Tensors of this size fill a small GPU, and so get its widest vectors and largest tiles.
TEST_P(RandomGraphs, OnOneMultiprocessor) {
  target.multiprocessors = 1;
  EXPECT_TRUE(emulate({.steps = 5, .elements = 1 << 15}));
}

TEST_P(RandomGraphs, Assemble) {
  for (const std::string &ptx : compile(randomGraph(GetParam()).program, target).deviceCode)
    EXPECT_EQ(llvm::sys::ExecuteAndWait(std::getenv("PTXAS"),
                                        {"ptxas", "-arch=sm_90", "-O0", "--warning-as-error", "-o",
                                         testing::TempDir() + "kernel.cubin", "-ias", ptx}),
              0);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomGraphs, testing::ValuesIn(seeds(25)),
                         testing::PrintToStringParamName());

} // namespace
} // namespace plait::test
