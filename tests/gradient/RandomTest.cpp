// The gradients of random graphs. PLAIT_SEEDS=0..999 tries more of them.
#include "frontend/array/Call.h"
#include "tests/gradient/Checks.h"
#include "tests/support/RandomGraph.h"

namespace plait::test {
namespace {

class RandomGradients : public testing::TestWithParam<uint64_t> {
protected:
  RandomGradients() {
    graph.program.module->walk([](StopGradientOp op) { // Differences would not stop there.
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    });
    for (Value argument : graph.program.main().getArguments())
      trial.shapes.push_back(shapeOf(argument));
    trial.arguments.push_back(reals({}, {0})); // A graph may have no input.
    trial.shapes.emplace_back();
  }

  void SetUp() override {
    if (graph.program.module->walk([](WhileOp) { return mlir::WalkResult::interrupt(); })
            .wasInterrupted())
      GTEST_SKIP() << "a while loop has no gradient";
  }

  RandomGraph graph = randomGraph(
      GetParam(), {.elements = 256, .onlyDoubles = true, .controlFlow = GetParam() % 2 ? 2 : 0});
  Trial trial{[this](const Arrays &x) {
                return call(x[0].graph(), graph.program, {x.begin(), x.end() - 1});
              },
              graph.inputs};
};

TEST_P(RandomGradients, MatchDifferencesWhereTheyAreSmooth) {
  for (const Slope &slope : slopesOf(trial))
    if (slope.isSmooth() && std::isfinite(slope.claimed))
      EXPECT_NEAR(slope.claimed, slope.left, 1e-3 * (1 + std::abs(slope.left)))
          << printProgram(graph.program);
}

TEST_P(RandomGradients, CompileToTheSame) {
  Trial gradient = trial.derivative();
  EXPECT_TRUE(agree(gradient.compiled(), gradient.interpreted(), 1e-6))
      << printProgram(graph.program);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomGradients, testing::ValuesIn(seeds(40)),
                         testing::PrintToStringParamName());

} // namespace
} // namespace plait::test
