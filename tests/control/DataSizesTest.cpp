#include "frontend/array/Call.h"
#include "frontend/array/State.h"
#include "tests/control/Fixture.h"

#include <gmock/gmock.h>

namespace plait::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

PLAIT_ON_EACH_DEVICE(DataSizes);
PLAIT_ON_EACH_DEVICE(Callbacks);

Array positives(Array x) {
  Array keep = greater(x, 0);
  return take(x, flatNonzero(keep, sizeFrom(sum(astype(keep, DType::I64), {0}))), 0);
}

Array zerosOf(const Arrays &sizes) {
  Shape shape;
  for (Array size : sizes)
    shape.push_back(sizeFrom(size));
  return full(sizes.front().graph(), shape, 0, DType::F32);
}

TEST_P(DataSizes, ShapeOutputs) {
  checkOnRandomInputs({{{{kN}}}, [](const Arrays &x) { return Arrays{positives(x[0]), x[0] + 1}; }},
                      {0, 1, 300, 7, 5000});
}

TEST_P(DataSizes, FollowEachOther) {
  Example example{{{{kN}}}, [](const Arrays &x) {
                    Array a = positives(x[0]), b = positives(a - 2);
                    Array table = matmul(expandDims(a, {1}), expandDims(b, {0}));
                    return Arrays{softmax(table, 1), sum(table, {0, 1}), a};
                  }};
  checkOnRandomInputs(example, {3, 0, 200, 40});
}

TEST_P(DataSizes, OutlastAStretchOfHostCode) {
  Example example{{{{kN}}}, [](const Arrays &x) {
                    Array kept = x[0];
                    for (int i = 0; i < 24; ++i)
                      kept = positives(kept + 1) - 1;
                    return Arrays{kept};
                  }};
  checkOnRandomInputs(example, {100});
}

TEST_P(DataSizes, AreBoundAnewAtEachStepOfALoop) {
  Example example{{{{5, kN}}}, [](const Arrays &x) {
                    auto step = [](const Arrays &, const Arrays &row) {
                      Array kept = positives(row[0]);
                      return Step{{}, {sum(cumsum(kept, 0), {0})}};
                    };
                    return scan(step, {}, x).outputs;
                  }};
  checkOnRandomInputs(example, {2, 90});
}

TEST_P(DataSizes, ReachIntoLoops) {
  Example example{{{{kN}}}, [](const Arrays &x) {
                    Array kept = positives(x[0]);
                    auto step = [&](const Arrays &total, const Arrays &item) {
                      return Step{{total[0] + cumsum(kept * item[0], 0)}, {item[0] + 1}};
                    };
                    auto [last, stacked] = scan(step, {kept}, {kept});
                    return Arrays{last[0], stacked[0]};
                  }};
  checkOnRandomInputs(example, {0, 33});
}

TEST_P(DataSizes, GoWithUpdatesInPlace) {
  Example example{{{{kN}}},
                  [](const Arrays &x) {
                    Array next = x[0] * 2;
                    return Arrays{next, positives(next) + sum(x[0], {0})};
                  },
                  1};
  checkOnRandomInputs(example, {50});
}

TEST_P(DataSizes, SurviveACallAndAGradient) {
  Program inner =
      Example{{{{kN}}}, [](const Arrays &x) { return Arrays{positives(x[0])}; }}.trace();
  Example example{{{{kN}}}, [&](const Arrays &x) {
                    Array watched = watch(x[0]), kept = call(x[0].graph(), inner, {watched})[0];
                    return gradient({kept * kept}, {kept}, {watched});
                  }};
  checkOnRandomInputs(example, {20});
}

TEST_P(DataSizes, ThatAreImpossibleFailTheRunAndNoMore) {
  Context context = load(
      {{{{}, DType::I64}, {{}, DType::I64}}, [](const Arrays &x) { return Arrays{zerosOf(x)}; }});
  auto run = [&](double rows, double columns) {
    return context.run(Tensors{scalarOf(rows, DType::I64), scalarOf(columns, DType::I64)});
  };
  EXPECT_THAT(errorOf([&] { run(2, -1); }), HasSubstr("is negative or too large"));
  EXPECT_THAT(errorOf([&] { run(0x1p50, 1); }), HasSubstr("is negative or too large"));
  EXPECT_THAT(errorOf([&] { run(0x1p32, 0x1p32); }), HasSubstr("no machine has the memory"));
  EXPECT_THAT(run(2, 3)[0].sizes(), ElementsAre(2, 3));
}

TEST_P(DataSizes, AreCheckedBeforeAKernelCountsOnThem) {
  Context context = load({{{{4}}, {{}, DType::I64}}, [](const Arrays &x) {
                            return Arrays{withSize(x[0], 0, sizeFrom(x[1])) + 1};
                          }});
  Tensor x = vectorOf({1, 2, 3, 4});
  EXPECT_THAT(errorOf([&] { context.run(Tensors{x, scalarOf(1e6, DType::I64)}); }),
              HasSubstr("must be equal (data$0 = 1000000)"));
}

TEST_P(DataSizes, FillAGivenOutputOnlyIfItFits) {
  Context context = load({{{{3}}}, [](const Arrays &x) { return Arrays{positives(x[0])}; }});
  Tensors x{vectorOf({4, -1, 5})}, two{vectorOf({0, 0})}, one{vectorOf({0})};
  context.run(x, two);
  EXPECT_THAT(numbersOf(two[0]), ElementsAre(4, 5));
  EXPECT_THAT(errorOf([&] { context.run(x, one); }), HasSubstr("must be f32[2], not f32[1]"));
  context.planFor(x);
  EXPECT_THAT(errorOf([&] { context.plannedSizes(0); }), HasSubstr("depend on data"));
}

TEST(DataSize, CannotLeaveTheBranchThatMadeIt) {
  Graph graph;
  Array x = graph.input("x", DType::F32, {3});
  Body keep = [&](const Arrays &) { return Arrays{positives(x)}; };
  EXPECT_THAT(errorOf([&] { cond(takeOne(x, 0, 0), keep, keep); }), HasSubstr("taken from data"));
}

TEST(DataSize, MustBeBoundBeforeItsUseInText) {
  std::string text = R"(func.func @main(%n: !plait.tensor<[], i64>) -> !plait.tensor<[m], i64> {
    %0 = plait.iota <m>
    plait.bind "m" %n : !plait.tensor<[], i64>
    return %0 : !plait.tensor<[m], i64> })";
  EXPECT_THAT(errorOf([&] { Program::parse(text, "early.mlir"); }),
              HasSubstr("nothing before binds it"));
}

TEST(DataSize, CannotTakeAReservedOrBoundName) {
  auto refusal = [](std::string_view size, std::string_view op) {
    return errorOf([&] {
      Program::parse(fmt::format("func.func @main(%n: !plait.tensor<[], i64>, %x: "
                                 "!plait.tensor<[{}], f32>) {{\n{}\nreturn }}",
                                 size, op),
                     "names.mlir");
    });
  };
  EXPECT_THAT(refusal(R"("run$")", ""), HasSubstr("reserved"));
  EXPECT_THAT(refusal(R"("k.memory")", ""), HasSubstr("reserved"));
  EXPECT_THAT(refusal("k", R"(plait.bind "k" %n : !plait.tensor<[], i64>)"), HasSubstr("twice"));
  EXPECT_THAT(refusal("k", R"(%0 = plait.iota <"run$">)"), HasSubstr("nothing before binds it"));
}

TEST_P(DataSizes, StayApartInCopiesOfADecidedBranch) {
  Example example{{{{kN}}}, [](const Arrays &x) {
                    Array watched = watch(x[0]);
                    Body total = [&](const Arrays &) {
                      return Arrays{sum(square(positives(watched)), {0})};
                    };
                    Array y = cond(scalar(x[0].graph(), 1, DType::Bool), total, total)[0];
                    return Arrays{y, gradient(y, {watched})[0]};
                  }};
  checkOnRandomInputs(example, {9});
}

TEST_P(DataSizes, LeaveValidTextAfterEveryPass) {
  Runner on = runner();
  on.options.observers.push_back({.afterPass = [](const Snapshot &snapshot) {
    EXPECT_EQ(errorOf([&] { Program::parse(snapshot.program.str(), "dump.mlir"); }), "no error");
  }});
  compile(Example{{{{kN}}}, [](const Arrays &x) { return Arrays{positives(x[0]) + x[0]}; }}.trace(),
          on.target, on.options);
}

TEST_P(DataSizes, TheRunNumberCounts) {
  Context context = load({{{{}}}, [](const Arrays &x) {
                            return Arrays{astype(runNumber(x[0].graph()), DType::F32) + x[0]};
                          }});
  for (int run = 0; run < 4; ++run)
    EXPECT_THAT(numbersOf(context.run(Tensors{scalarOf(10)})[0]), ElementsAre(10 + run));
}

/// The emulated GPU's memory is the host's.
void repeatTwice(const CallbackArguments &call) {
  auto *from = reinterpret_cast<float *>(call.inputs[0].data);
  auto *to = reinterpret_cast<float *>(call.outputs[0].data);
  for (int64_t i = 0; i < call.outputs[0].sizes[0]; ++i) {
    if (from[i / 2] < 0)
      throw Error("{} is negative", call.config);
    to[i] = from[i / 2];
  }
}

TEST_P(Callbacks, RunBetweenKernelsAndMayFail) {
  Example example{{{{kN}}}, [](const Arrays &x) {
                    Array y = callback(x[0].graph(), "twice", {flip(x[0] + 1, {0})},
                                       {{DType::F32, {2 * kN}}}, "an element")[0];
                    return Arrays{y * 10};
                  }};
  Runner on = runner();
  Executable executable = compile(example.trace(), on.target, on.options);
  EXPECT_THAT(errorOf([&] { Model(executable, on.backend); }), HasSubstr("the callback 'twice'"));

  Context context(std::make_shared<const Model>(executable, on.backend,
                                                plait::Callbacks{{"twice", repeatTwice}}));
  for (int run = 0; run < 3; ++run) { // A GPU records a run that comes again.
    EXPECT_THAT(numbersOf(context.run(Tensors{vectorOf({1, 2})})[0]), ElementsAre(30, 30, 20, 20));
    EXPECT_EQ(errorOf([&] { context.run(Tensors{vectorOf({1, -2})}); }), "an element is negative");
  }
}

} // namespace
} // namespace plait::test
