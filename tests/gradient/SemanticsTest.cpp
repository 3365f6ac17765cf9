// What finite differences cannot tell: kinks, nesting, refusals, and the cost of a backward pass.
#include "api/Compile.h"
#include "frontend/array/Control.h"
#include "tests/gradient/Checks.h"

#include <cmath>

namespace plait::test {
namespace {

using Reals = std::vector<double>;
using Unary = std::function<Array(Array)>;

Array total(Array x) { return sum(x, axisRange(0, x.rank())); }
Unary slopeOf(const Unary &f) {
  return grad(Unary([=](Array x) { return total(f(x)); }));
}

Reals valuesOf(const Unary &f, const Reals &at, bool symbolic = false) {
  Trial trial{[&](const Arrays &x) { return Arrays{f(x[0])}; }, {reals({std::ssize(at)}, at)}};
  if (symbolic)
    trial.shapes = {{Expr::symbol("n")}};
  return elementsOf(trial.interpreted()[0]);
}

Reals slopes(const Unary &f, const Reals &at) { return valuesOf(slopeOf(f), at); }

TEST(Kinks, TiesShareTheGradient) {
  EXPECT_EQ(slopes([](Array x) { return maximum(x, 1); }, {0, 1, 2}), Reals({0, 0.5, 1}));
  EXPECT_EQ(slopes([](Array x) { return minimum(x, x); }, {3}), Reals({1}));
  EXPECT_EQ(slopes([](Array x) { return max(x, {0}); }, {2, 1, 2}), Reals({0.5, 0, 0.5}));
}

TEST(Kinks, ReluAbsAndSignAreFlatAtZero) {
  for (Array (*f)(Array) : {relu, array::abs, sign})
    EXPECT_EQ(slopes(f, {0}), Reals({0}));
}

TEST(Kinks, PowersOfZeroHaveSlopes) {
  auto toThePowers = [](Array x) { return power(x, realVector(x.graph(), {0, 1, 2})); };
  EXPECT_EQ(slopes(toThePowers, {0, 0, 0}), Reals({0, 1, 0}));
  EXPECT_EQ(slopes([](Array x) { return power(0, x); }, {0, 2}), Reals({0, 0}));
}

TEST(Kinks, ProductsMayHoldZeros) {
  auto product = [](Array x) { return prod(x, {0}); };
  EXPECT_EQ(slopes(product, {2, 0, 3}), Reals({0, 6, 0}));
  EXPECT_EQ(valuesOf(slopeOf(slopeOf(product)), {0, 0, 3}), Reals({3, 3, 0}));
  EXPECT_EQ(valuesOf(slopeOf(slopeOf(slopeOf(product))), {0, 0, 0}), Reals({2, 2, 2}));
}

TEST(Kinks, CumulativeProductsMayHoldZeros) {
  for (bool symbolic : {false, true})
    EXPECT_EQ(valuesOf(slopeOf([](Array x) { return cumprod(x, 0); }), {2, 0, 3, 0, 5}, symbolic),
              Reals({1, 8, 0, 0, 0}));
}

TEST(Kinks, ScatteredFactorsMayBeZero) {
  auto products = [](Array x) {
    return scatter(realVector(x.graph(), {2, 3}), {sizeVector(x.graph(), {0, 0, 1, 1})}, x,
                   Reduction::Mul);
  };
  EXPECT_EQ(slopes(products, {5, 0, 0, 0}), Reals({0, 10, 0, 0}));
}

TEST(Kinks, FunctionsThatAreBuiltInPiecesAreSmoothAtZero) {
  Array (*logOfSum)(Array) = [](Array x) { return logAddExp(x, x * 3); };
  for (Array (*f)(Array) :
       {logOfSum, softplus, mish, array::sinh, array::cosh, arcsinh, arctanh, arcsin}) {
    Trial trial{[=](const Arrays &x) { return Arrays{f(x[0])}; }, {reals({1}, {0})}};
    EXPECT_TRUE(matchesDifferences(trial));
    EXPECT_TRUE(matchesDifferences(trial.derivative()));
  }
}

TEST(Leaks, PiecesThatOverflowDoNotSpoilOthers) {
  EXPECT_EQ(slopes([](Array x) { return elu(x); }, {1000}), Reals({1}));
  EXPECT_EQ(slopes(softplus, {-1000, 1000}), Reals({0, 1}));
  EXPECT_EQ(slopes(arcsinh, {0x1p600}), Reals({0x1p-600}));
}

TEST(Leaks, SelectGivesNothingToTheOtherSide) {
  auto guarded = [](Array x) { return sqrt(where(less(0, x), x, 0)); };
  EXPECT_EQ(slopes(guarded, {-1, 4}), Reals({0, 0.25}));
}

TEST(Leaks, TheBranchNotTakenDoesNotRun) {
  auto guarded = [](Array x) {
    return cond(
        less(0, x), [&](auto &) { return Arrays{sqrt(x)}; }, [&](auto &) { return Arrays{-x}; })[0];
  };
  EXPECT_EQ(slopes(guarded, {-1}), Reals({-1}));
}

TEST(Leaks, ACarriedValueThatNothingUsesGetsNoGradient) {
  auto last = [](Array x) {
    auto body = [](const Arrays &c, const Arrays &) {
      return Step{{c[0] * 2, c[1] + sqrt(c[0])}, {}};
    };
    return scan(body, {x, x}, {}, 3).carried[0];
  };
  EXPECT_EQ(slopes(last, {0}), Reals({8}));
}

TEST(Nesting, StopGradientHoldsAtEveryOrder) {
  auto f = [](Array x) { return x * x * stopGradient(x); };
  EXPECT_EQ(valuesOf(slopeOf(slopeOf(f)), {3}), Reals({6}));
}

TEST(Nesting, AnInnerGradientDoesNotSeeTheOuterVariable) {
  auto f = [](Array x) { return x * slopeOf([=](Array y) { return x + y; })(x); };
  EXPECT_EQ(slopes(f, {3}), Reals({1}));
}

TEST(Nesting, OneArrayPassedTwiceIsTwoVariables) {
  auto f = [](Array x) {
    return concatenate(grad([](const Arrays &a) { return total(a[0] * 2 + a[1]); })({x, x}), 0);
  };
  EXPECT_EQ(valuesOf(f, {5}), Reals({2, 1}));
}

TEST(Nesting, APullbackMayBeUsedTwice) {
  auto f = [](Array x) {
    Vjp square = vjp([](const Arrays &a) { return Arrays{a[0] * a[0], less(a[0], 0)}; }, {x});
    return concatenate({square.pullback({x, x})[0], square.pullback({x * 0 + 1, x})[0]}, 0);
  };
  EXPECT_EQ(valuesOf(f, {3}), Reals({18, 6}));
}

TEST(Constants, AreNotFoldedAwayByEvaluating) {
  Graph graph;
  Array x = watch(realVector(graph, {3})), cube = x * x * x;
  EXPECT_EQ(toReals(cube), Reals({27}));
  Array first = gradient(total(cube), {x})[0], second = gradient(total(first), {x})[0];
  EXPECT_EQ(toReals(first), Reals({27}));
  EXPECT_EQ(toReals(gradient(total(second), {x})[0]), Reals({6}));
  EXPECT_EQ(elementsOf(interpret(graph.finish({{"y", second}}), {})[0]), Reals({18}));
}

std::string refusalOf(const Unary &f) {
  return errorOf([&] { valuesOf(f, {1, 2}); });
}

Array doubleUntilLarge(Array x) {
  return whileLoop([](const Arrays &c) { return less(total(c[0]), 9); },
                   [](const Arrays &c) { return Arrays{c[0] * 2}; }, {x})[0];
}

TEST(Refusals, SayWhatIsWrong) {
  std::pair<Unary, std::string> refused[] = {
      {grad(Unary(square)), "needs a float scalar, not f64[2]"},
      {[](Array x) { return watch(less(x, 0)); }, "with respect to bool[2]"},
      {[](Array x) { return gradient({x}, {total(x)}, {watch(x)})[0]; },
       "f64[] cannot be the cotangent of f64[2]"},
      {[](Array x) { return gradient(total(x), {x})[0]; }, "is not watched"},
      {slopeOf(doubleUntilLarge), "use scan"},
      {[](Array x) {
         Vjp outside = vjp([](const Arrays &a) { return Arrays{exp(a[0])}; }, {x});
         return cond(less(total(x), 0), outside.pullback, outside.pullback, {x})[0];
       },
       "is not watched in the same branch or loop"}};
  for (const auto &[f, expected] : refused)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, expected, refusalOf(f));
}

TEST(Refusals, SpareAWhileLoopThatNoGradientCrosses) {
  auto f = [](Array x) { return x * stopGradient(doubleUntilLarge(x)); };
  EXPECT_EQ(slopes(f, {1, 2}), Reals({4, 8}));
}

TEST(Triangles, DifferByTheirOffsetWithAndWithoutGradients) {
  auto both = [](const Arrays &a) { return Arrays{tril(a[0], 1), tril(a[0], -1)}; };
  auto gradients = [&](const Arrays &a) {
    Vjp triangles = vjp(both, a);
    Array zeros = a[0] * 0;
    return Arrays{triangles.outputs[0], triangles.outputs[1], triangles.pullback({a[0], zeros})[0],
                  triangles.pullback({zeros, a[0]})[0]};
  };
  for (const VectorFunction &f : {VectorFunction(both), VectorFunction(gradients)}) {
    auto ofConstant = [&](const Arrays &a) {
      return f({full(a[0].graph(), {2, 2}, 1, DType::F64)});
    };
    for (const VectorFunction &g : {f, VectorFunction(ofConstant)})
      for (auto [i, y] : llvm::enumerate(Trial{g, {reals({2, 2}, {1, 1, 1, 1})}}.compiled()))
        EXPECT_EQ(elementsOf(y), i % 2 == 0 ? Reals({1, 1, 1, 1}) : Reals({0, 0, 1, 0}));
  }
}

/// The gradient of the sum of `f`'s result, for f32 arguments.
Trial backward(const ScalarFunction &f, const std::vector<Shape> &shapes) {
  return randomTrial(grad([=](const Arrays &x) { return total(f(x)); }), shapes).in(DType::F32);
}

// Pieces of different sizes have no loops in common. They take a kernel each, after one for the
// exponential and one for the cosine.
TEST(Fusion, TheSplitOfAConcatenationTakesNoKernelOfItsOwn) {
  auto f = [](const Arrays &x) { return sin(concatenate({exp(x[0]), x[1] * x[1]}, 1)); };
  for (auto [width, most] : {std::pair{20, 1U}, {33, 4U}}) {
    Trial trial = backward(f, {{9, 20}, {9, width}});
    EXPECT_LE(trial.countKernels(), most);
    EXPECT_TRUE(agree(trial.compiled(), trial.interpreted(), 1e-5));
  }
}

TEST(Fusion, NormsAndSoftmaxGoBackInOneKernel) {
  EXPECT_EQ(
      backward([](auto &x) { return sin(layerNorm(x[0], {1}, 1e-5)); }, {{64, 256}}).countKernels(),
      1U);
  EXPECT_EQ(backward([](auto &x) { return sin(softmax(x[0])); }, {{64, 256}}).countKernels(), 1U);
}

TEST(Fusion, ALayerTakesOneKernelForEachProduct) {
  auto f = [](const Arrays &x) { return square(tanh(matmul(x[0], x[1]))); };
  EXPECT_EQ(backward(f, {{64, 32}, {32, 48}}).countKernels(), 3U);
}

} // namespace
} // namespace plait::test
