// Passes leave valid IR that the interpreter gets the same results from.
#include "api/Pipeline.h"
#include "tests/support/Programs.h"
#include "tests/support/RandomGraph.h"

#include "mlir/IR/Verifier.h"

namespace plait::test {
namespace {

void expectSameResults(ArrayRef<PassFunction *> passes, const Target &target = {}) {
  for (uint64_t seed : seeds(300))
    ASSERT_TRUE(randomGraph(seed, {.precision = target.precision})
                    .check([&](Program &program, const std::vector<Tensor> &inputs) {
                      for (PassFunction *pass : passes) {
                        pass(program.main(), target);
                        throwOnFailure(program.context.get(),
                                       [&] { return mlir::verify(*program.module); });
                      }
                      return interpret(program.main(), program.parameters, inputs);
                    }));
}

/// The interpreter runs one function, so the weights' work stays in it.
std::vector<PassFunction *> allButHoisting() {
  std::vector<PassFunction *> passes;
  for (const Stage &stage : pipeline())
    if (stage.run != hoistWeights)
      passes.push_back(stage.run);
  return passes;
}

TEST(Equivalence, InferTypes) { expectSameResults({inferTypes}); }
TEST(Equivalence, Simplify) { expectSameResults({simplify}); }
TEST(Equivalence, CSE) { expectSameResults({eliminateCommonSubexpressions}); }
TEST(Equivalence, CpuPipeline) { expectSameResults(allButHoisting()); }

TEST(Equivalence, GpuPipelineInHalves) {
  Target target = Target::cuda(80);
  target.precision = DType::F16;
  expectSameResults(allButHoisting(), target);
}

} // namespace
} // namespace plait::test
