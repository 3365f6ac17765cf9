#include "frontend/array/Call.h"

#include "api/Compile.h"
#include "frontend/array/Control.h"
#include "tests/gradient/Checks.h"

namespace plait::test {
namespace {

Program loadDense(bool keepWeights) {
  LoadOptions options;
  options.keepWeights = keepWeights;
  return loadProgram("tests/gradient/dense.onnxtxt", options);
}

TEST(Call, AModelHasGradientsForItsInputsAndWeights) {
  Program model = loadDense(true);
  auto called = [&](const Arrays &x) {
    return call(x[0].graph(), model, {concatenate({x[0], x[0]}, 0)}, {{"w", x[1]}, {"b", x[2]}});
  };
  auto written = [](const Arrays &x) {
    return Arrays{tanh(matmul(concatenate({x[0], x[0]}, 0), swapAxes(x[1], 0, 1)) + x[2])};
  };
  std::vector<Shape> shapes{{Expr::symbol("m"), 3}, {2, 3}, {2}};
  EXPECT_TRUE(agree(randomTrial(called, shapes).derivative().compiled(),
                    randomTrial(written, shapes).derivative().interpreted(), 1e-12));
}

TEST(Call, AModelKeepsTheWeightsThatAreNotReplaced) {
  Program model = loadDense(true);
  Trial trial =
      randomTrial([&](const Arrays &x) { return call(x[0].graph(), model, x); }, {{4, 3}});
  EXPECT_TRUE(agree(trial.interpreted(), interpret(loadDense(false), trial.arguments), 1e-12));
}

TEST(Call, ControlFlowComesAlong) {
  auto f = [](const Arrays &x) {
    auto twice = [&](const Arrays &c) { return Arrays{c[0] * 2 + abs(x[1])}; };
    auto step = [&](const Arrays &c, const Arrays &items) {
      Arrays next = cond(less(items[0], 0), twice, [&](auto &) { return Arrays{c[0] + 1}; }, c);
      return Step{next, {next[0] * items[0]}};
    };
    Step last = scan(step, {abs(x[1])}, {x[0]}, {}, true);
    return Arrays{last.outputs[0], whileLoop([](const Arrays &c) { return less(c[0], 999); }, twice,
                                             last.carried)[0]};
  };
  Program program = randomTrial(f, {{Expr::symbol("n")}, {}}).trace();
  auto called = [&](const Arrays &x) { return call(x[0].graph(), program, x); };
  EXPECT_TRUE(agree(randomTrial(called, {{6}, {}}).interpreted(),
                    randomTrial(f, {{6}, {}}).interpreted(), 0));
}

TEST(Call, WhatDoesNotFitIsNamed) {
  Graph graph;
  Array x = graph.input("x", DType::F64, {5, 3}), other = graph.input("other", DType::F64, {5, 4});
  Program model = loadDense(true);
  EXPECT_EQ(errorOf([&] { call(graph, model, {}); }), "the program takes 1 input(s), not 0");
  EXPECT_EQ(errorOf([&] { call(graph, model, {other}); }),
            "the input 'x' must be f64[5, 3], not f64[5, 4]");
  EXPECT_EQ(errorOf([&] { call(graph, model, {x}, {{"w", x}}); }),
            "the weight 'w' must be f64[2, 3], not f64[5, 3]");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "no weight 'v'",
                      errorOf([&] { call(graph, model, {x}, {{"v", x}}); }));
}

} // namespace
} // namespace plait::test
