// Each rule agrees with finite differences, up to the third order, and compiles to the same.
#include "frontend/array/Control.h"
#include "passes/Gradient.h"
#include "tests/gradient/Checks.h"

namespace plait::test {
namespace {

const Expr n = Expr::symbol("n"), m = Expr::symbol("m"), none = Expr::symbol("none");

struct Case {
  std::string name;
  std::vector<Shape> shapes;
  VectorFunction function;

  Trial trial() const { return randomTrial(function, shapes); }
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
void PrintTo(const Case &c, std::ostream *out) { *out << c.name; }

#define OF(...) [](const Arrays &x) -> Arrays { return {__VA_ARGS__}; }

Array positive(Array x) { return x * x + 0.5; }
Array zeroLike(Array x) { return scalar(x.graph(), 0, x.dtype()); }
Array indices(Array like, const std::vector<Expr> &at) { return sizeVector(like.graph(), at); }

Window window(Ints sizes, Ints strides, Ints dilations, Shape low, Shape high) {
  Window result(std::move(sizes));
  result.strides = std::move(strides);
  result.dilations = std::move(dilations);
  result.padding = {std::move(low), std::move(high)};
  return result;
}

Array rawSlice(Array x, const Shape &starts, const Shape &shape, const Ints &steps) {
  return x.graph().emit("slice", {x}, {{"starts", starts}, {"shape", shape}, {"steps", steps}});
}

Array runningExtreme(Reduction reduction, Array x, int64_t axis) {
  return x.graph().emit("scan", {x}, {{"combiner", reduction}, {"axis", axis}});
}

/// Element 1 is updated three times, and elements 2 and 4 never.
Array scattered(const Arrays &x, Reduction reduction) {
  return scatter(x[0], {indices(x[0], {1, 3, 1, 0, -4})}, x[1], reduction, 1);
}

Array attend(const Arrays &x, double fill) {
  Array keep = broadcastTo(tril(full(x[0].graph(), {5, 7}, 1, DType::Bool), -1), x[3].shape());
  return x[0].graph().emit(
      "attention",
      {x[0], x[1], x[2], x[3],
       keep | (std::isinf(fill) ? swapAxes(eye(x[0].graph(), 7, 5), 0, 1) : keep)},
      {{"scale", 0.6}, {"fill", fill}, {"zero_nans", std::isinf(fill)}, {"dtype", x[0].dtype()}});
}

Arrays recur(const Arrays &x, bool reverse) {
  auto body = [&](const Arrays &carried, const Arrays &items) -> Step {
    Array next = tanh(matmul(carried[0], x[2]) + items[0]);
    return {{next, carried[1] + 1}, {next * carried[1]}};
  };
  Step last = scan(body, {x[0], scalar(x[0].graph(), 0, DType::I64)}, {x[1]}, {}, reverse);
  return {last.carried[0], last.outputs[0]};
}

/// A variable takes three steps to reach the only carried value that is used.
Arrays shiftRegister(const Arrays &x) {
  auto body = [](const Arrays &c, const Arrays &) {
    return Step{{c[3], sin(c[0]), c[1] * 2, c[2] + 1}, {}};
  };
  Array one = full(x[0].graph(), x[0].shape(), 1, x[0].dtype());
  return {scan(body, {x[0], one, one, one}, {}, 3).carried[3]};
}

Arrays branch(const Arrays &x, Array condition) {
  return cond(
      condition, [&](const Arrays &a) { return Arrays{sin(a[0]) * x[1], a[0]}; },
      [&](const Arrays &a) { return Arrays{exp(a[0]), x[1] * x[1]}; }, {x[0]});
}

Arrays branchesInLoops(const Arrays &x) {
  auto inner = [&](const Arrays &carried, const Arrays &items) {
    Arrays both = branch({tanh(carried[0]), x[0]}, less(items[0], 0));
    return Step{{both[0] * items[0] + both[1] * 0.5}, {}};
  };
  auto outer = [&](const Arrays &carried, const Arrays &items) {
    Arrays last = scan(inner, carried, items).carried;
    return Step{last, last};
  };
  return scan(outer, {x[0]}, {x[1]}).outputs;
}

Arrays descend(const Arrays &x) {
  auto slope = grad([&](Array w) { return sum(cos(w * x[1]), {0}); });
  auto body = [&](const Arrays &w, const Arrays &) { return Step{{w[0] - slope(w[0]) * 0.3}, {}}; };
  return scan(body, {x[0]}, {}, 3).carried;
}

std::vector<Case> pointwiseCases() {
  return {
      {"Arithmetic",
       {{n}, {n}},
       OF(-x[0], x[0] + x[1], x[0] - x[1], x[0] * x[1], x[0] / positive(x[1]))},
      {"Remainders",
       {{m}, {m}},
       OF(fmod(x[0] * 3, positive(x[1])), remainder(x[0] * 3, -positive(x[1])))},
      {"Powers",
       {{n}, {n}},
       OF(power(positive(x[0]), x[1]), power(x[0], 3), power(x[1], 0), sqrt(positive(x[1])))},
      {"Kinks", {{m}, {m}}, OF(abs(x[0]), minimum(x[0], x[1]), maximum(x[0], x[1]), relu(x[1]))},
      {"Steps",
       {{m}},
       OF(floor(x[0]) * x[0], ceil(x[0]), round(x[0]), sign(x[0]),
          astype(astype(x[0], DType::I32), x[0].dtype()))},
      {"Exponentials",
       {{n}},
       OF(exp(x[0]), expm1(x[0]), log(positive(x[0])), log1p(positive(x[0])))},
      {"Sigmoids", {{m}}, OF(sigmoid(x[0]), tanh(x[0]), erf(x[0]))},
      {"Angles", {{m}, {m}}, OF(sin(x[0]), cos(x[0]), arctan2(x[0], x[1]))},
      {"Gelu", {{m}}, OF(gelu(x[0]), gelu(x[0], true))},
      {"Select", {{m}, {m}}, OF(where(less(x[0], 0), x[0], x[1]))},
      {"Materialize", {{n}}, OF(x[0].graph().emit("materialize", {x[0]}))},
  };
}

std::vector<Case> movementCases() {
  return {
      {"ReshapeAndPermute", {{n, 2, m}}, OF(reshape(transpose(x[0], {2, 0, 1}), {2, -1}))},
      {"Broadcast", {{n, 1, 2}, {m}, {}}, OF(x[0] * expandDims(x[1], {1}) * x[2])},
      {"Slice",
       {{m, 9}},
       OF(slice(x[0], {{0, 1, 100, 2}, {1, 7, 0, -3}}), slice(x[0], {{0, -2, -100, -2}}))},
      {"SliceThatRepeats", {{m}}, OF(rawSlice(x[0], {2}, {m}, {0}))},
      {"EmptySlices",
       {{n}, {4}},
       OF(slice(x[0], {{0, 5, 9, 2}}), slice(x[0], {{0, -9, -12, -1}}), slice(x[1], {{0, 3, 1}}),
          x[0])},
      {"Pad",
       {{n, 3}, {}},
       OF(pad(x[0], {{1, 0}, {n, 2}}, x[1], {0, 2}),
          pad(x[0], {{-1, 2}, {0, -1}}, zeroLike(x[0])))},
      {"PadByReflection", {{4, 5}}, OF(pad(x[0], {{2, 1}, {0, 3}}, PadMode::Reflect))},
      {"Concat", {{2, n}, {2, none}, {2, 4}}, OF(concatenate({x[0], x[1], x[2], x[0]}, 1))},
      {"SplitWithAnUnusedPiece",
       {{m, 2}},
       [](const Arrays &x) {
         Arrays pieces = split(x[0], {2, m - 3, 1}, 0);
         return Arrays{pieces[2], pieces[1]};
       }},
      {"WindowsThatTile",
       {{2, 3, 4, 6}},
       OF(slidingWindows(x[0], window({2, 3}, {2, 3}, {1, 1}, {0, 0}, {0, 0}), 0))},
      {"WindowsThatOverlap",
       {{1, 2, m, 9}},
       OF(slidingWindows(x[0], window({3, 6}, {2, 1}, {1, 1}, {1, 0}, {1, 2}), 0))},
      {"WindowsWithGaps",
       {{n, 1, m, 11}},
       OF(slidingWindows(x[0], window({2, 3}, {4, 2}, {1, 3}, {0, 0}, {0, 0}), 0))},
      {"NoWindowFits",
       {{1, 1, n}},
       OF(slidingWindows(x[0], window({5}, {2}, {1}, {0}, {0}), 0), x[0])},
      {"Pooling",
       {{n, 4, 7, 8}},
       OF(maxPool(x[0], window({3, 3}, {2, 2}, {1, 1}, {1, 1}, {1, 1})),
          averagePool(x[0], window({2, 2}, {2, 2}, {1, 1}, {0, 1}, {0, 1}), false))},
      {"Gather",
       {{n, 4, m}},
       OF(take(x[0], indices(x[0], {1, -1, 1}), 1),
          gather(x[0], {indices(x[0], {0, 3, 0}), indices(x[0], {5, 1, 5})}, 1))},
  };
}

std::vector<Case> combinerCases() {
  std::vector<Shape> scatterShapes{{n, 5, 2}, {n, 5, 2}};
  return {
      {"Reduce",
       {{n, 4, 2}},
       OF(sum(x[0], {0, 2}), min(x[0], {1}), max(x[0], {0, 1}), mean(x[0], {0}))},
      {"Product", {{2, 4, 3}, {n, 2}}, OF(prod(x[0], {0, 2}), prod(x[1], {0}))},
      {"ReduceNothing", {{none, 2}, {0}}, OF(sum(x[0], {0}), prod(x[0], {0}), prod(x[1], {0}))},
      {"Cumulative",
       {{m, 5}},
       OF(cumsum(x[0], 0), cumprod(x[0], 0), cumprod(x[0], 1, {.reverse = true}))},
      {"RunningExtremes",
       {{m, 5}},
       OF(runningExtreme(Reduction::Max, x[0], 0), runningExtreme(Reduction::Min, x[0], 1))},
      {"ScatterAdd", scatterShapes, OF(scattered(x, Reduction::Add))},
      {"ScatterReplace", scatterShapes, OF(scattered(x, Reduction::Replace))},
      {"ScatterMul", scatterShapes, OF(scattered(x, Reduction::Mul))},
      {"ScatterExtremes", scatterShapes,
       OF(scattered(x, Reduction::Min), scattered(x, Reduction::Max))},
  };
}

std::vector<Case> layerCases() {
  std::vector<Shape> attentionShapes{{n, 5, 4}, {n, 7, 4}, {n, 7, 3}, {n, 5, 7}};
  return {
      {"Matmul",
       {{n, 4, m}, {m, 5}, {n, 5, 3}, {m}},
       OF(matmul(matmul(x[0], x[1]), x[2]) * 0.2, matmul(x[0], x[3]))},
      {"Conv",
       {{n, 3, m, 6}, {4, 3, 3, 2}},
       OF(conv(x[0], x[1] * 0.3, window({3, 2}, {1, 1}, {1, 2}, {1, 0}, {1, 1})))},
      {"ConvWithStrides",
       {{2, 3, m, 8}, {4, 3, 3, 1}},
       OF(conv(x[0], x[1] * 0.3, window({3, 1}, {2, 3}, {2, 1}, {1, 0}, {2, 0})))},
      {"ConvWithWidePadding",
       {{2, 2, m}, {3, 2, 2}},
       OF(conv(x[0], x[1], window({2}, {1}, {1}, {3}, {4})))},
      {"ConvInGroups",
       {{n, 4, 9}, {6, 2, 3}},
       OF(conv(x[0], x[1] * 0.3, Window({3}), 2),
          conv(x[0], x[1] * 0.3, window({3}, {2}, {1}, {1}, {1}), 2))},
      {"ConvDepthwise",
       {{n, 3, 5, 6}, {3, 1, 3, 3}, {6, 1, 2, 2}},
       OF(conv(x[0], x[1] * 0.3, window({3, 3}, {2, 2}, {1, 1}, {1, 1}, {1, 1}), 3),
          conv(x[0], x[2] * 0.3, Window({2, 2}), 3))},
      {"ConvOfItself", {{2, 2, 3}}, OF(conv(x[0], x[0], window({3}, {1}, {1}, {1}, {1})))},
      {"ConvTranspose",
       {{2, 3, 4}, {3, 2, 3}},
       OF(convTranspose(x[0], x[1], window({3}, {2}, {1}, {1}, {0})))},
      {"Attention", attentionShapes, OF(attend(x, -30))},
      {"AttentionWithInfinities", attentionShapes, OF(attend(x, -INFINITY))},
      {"Softmax", {{n, m}}, OF(softmax(x[0], 0), logSoftmax(x[0]), logSumExp(x[0], {1}))},
      {"Norms", {{n, 2, m}}, OF(layerNorm(x[0], {0, 2}, 0.1), rmsNorm(x[0], {2}, 0.1))},
  };
}

std::vector<Case> controlCases() {
  return {
      {"TrueBranch",
       {{n}, {n}},
       [](const Arrays &x) { return branch(x, less(max(x[0], {0}), 9)); }},
      {"FalseBranch",
       {{n}, {n}},
       [](const Arrays &x) { return branch(x, less(9, max(x[0], {0}))); }},
      {"Scan", {{4}, {n, 4}, {4, 4}}, [](const Arrays &x) { return recur(x, false); }},
      {"ScanInReverse", {{n}, {4, n}, {n, n}}, [](const Arrays &x) { return recur(x, true); }},
      {"ScanOfNothing", {{2}, {none, 2}, {2, 2}}, [](const Arrays &x) { return recur(x, false); }},
      {"ScanThatShifts", {{n}}, shiftRegister},
      {"BranchesInLoops", {{2}, {2, n}}, branchesInLoops},
      {"GradientInALoop", {{n}, {n}}, descend},
  };
}

class Rules : public testing::TestWithParam<Case> {};

TEST_P(Rules, FirstOrder) { EXPECT_TRUE(matchesDifferences(GetParam().trial())); }
TEST_P(Rules, SecondOrder) { EXPECT_TRUE(matchesDifferences(GetParam().trial().derivative())); }

TEST_P(Rules, ThirdOrder) {
  EXPECT_TRUE(matchesDifferences(GetParam().trial().derivative().derivative()));
}

TEST_P(Rules, Compiled) {
  Trial trial = GetParam().trial().derivative();
  EXPECT_TRUE(agree(trial.in(DType::F32).compiled(), trial.interpreted(), 1e-4));
}

TEST_P(Rules, KeepHalves) {
  for (const Tensor &gradient : GetParam().trial().in(DType::F16).derivative().interpreted())
    EXPECT_EQ(gradient.dtype(), DType::F16);
}

#define CASES(Name, cases)                                                                         \
  INSTANTIATE_TEST_SUITE_P(Name, Rules, testing::ValuesIn(cases), testing::PrintToStringParamName())
CASES(Pointwise, pointwiseCases());
CASES(Movement, movementCases());
CASES(Combiners, combinerCases());
CASES(Layers, layerCases());
CASES(Control, controlCases());

TEST(RuleTable, EveryOpThatTakesAndGivesFloatsHasOne) {
  const std::set<llvm::StringRef> exempt = {
      "constant", "parameter", "iota",    "size",    "require", // They have no operands.
      "not",      "and",       "or",      "xor",     "shl",
      "shr",      "compare",   "argsort", "nibble",  "bind", // They give no floats.
      "bitcast",  "callback",                                // A gradient through them is an error.
      "gradient", "kernel",    "yield",   "winograd"};       // The pass never sweeps them.
  Program program;
  auto ops = program.context->getRegisteredOperationsByDialect("plait");
  ASSERT_GT(ops.size(), exempt.size());
  for (mlir::RegisteredOperationName op : ops)
    EXPECT_NE(differentiation::findRule(op.getStringRef()) != nullptr,
              exempt.contains(op.stripDialect()))
        << op.getStringRef().str();
}

} // namespace
} // namespace plait::test
