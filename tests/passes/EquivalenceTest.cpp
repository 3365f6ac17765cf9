// Passes leave valid IR that the interpreter gets the same results from.
#include "tests/passes/Equivalence.h"

#include "api/Pipeline.h"

namespace plait::test {
namespace {

auto allPasses() { return llvm::map_to_vector(builtinPasses(), std::mem_fn(&BuiltinPass::run)); }

TEST(Equivalence, InferTypes) { expectSameResults({inferTypes}); }
TEST(Equivalence, Simplify) { expectSameResults({simplify}); }
TEST(Equivalence, CSE) { expectSameResults({eliminateCommonSubexpressions}); }
TEST(Equivalence, CpuPipeline) { expectSameResults(allPasses()); }

TEST(Equivalence, PipelineWithControlFlow) {
  for (uint64_t seed : seeds(200))
    ASSERT_TRUE(randomGraph(seed, {.controlFlow = 3})
                    .check(std::bind_front(runAfter, allPasses(), Target())));
}

TEST(Equivalence, GpuPipelineInHalves) {
  Target target = Target::cuda(80);
  target.precision = DType::F16;
  expectSameResults(allPasses(), target);
}

} // namespace
} // namespace plait::test
