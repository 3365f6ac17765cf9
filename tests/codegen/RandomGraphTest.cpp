// Random graphs, compiled for the CPU, give what the interpreter gives. To try more of them:
//
//   ./dev bazel test //tests/codegen:random_graph_test --test_env=PLAIT_SEEDS=0..999
#include "tests/support/RandomGraph.h"

#include "tests/codegen/Runner.h"

namespace plait::test {
namespace {

/// Each seed is a test of its own, so that even a crash shows which one it was.
class RandomGraphs : public testing::TestWithParam<uint64_t> {};

TEST_P(RandomGraphs, OnThisMachine) { EXPECT_TRUE(randomGraph(GetParam()).check(Runner())); }

// LLVM splits the vectors, so any machine can run the schedules of AVX-512.
TEST_P(RandomGraphs, WithWideVectors) {
  Target target = Target::cpu(Isa::Avx512);
  target.isa = Isa::Avx2;
  EXPECT_TRUE(randomGraph(GetParam()).check(Runner{target}));
}

// With a small cache, tensors of this size are cut into blocks and shared among threads.
TEST_P(RandomGraphs, WithLargeTensors) {
  Target target = Target::cpu(Isa::Avx2);
  target.l2Bytes = 32 << 10;
  EXPECT_TRUE(randomGraph(GetParam(), {.steps = 5, .elements = 1 << 16}).check(Runner{target}));
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomGraphs, testing::ValuesIn(seeds(40)),
                         testing::PrintToStringParamName());

} // namespace
} // namespace plait::test
