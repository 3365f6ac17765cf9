// Branches and loops give what the interpreter gives, and it gives what they mean.
#include "tests/control/Fixture.h"
#include "tests/support/RandomGraph.h"

#include <gmock/gmock.h>

namespace plait::test {
namespace {

using testing::HasSubstr;

PLAIT_ON_EACH_DEVICE(Branch);
PLAIT_ON_EACH_DEVICE(While);
PLAIT_ON_EACH_DEVICE(Scan);
PLAIT_ON_EACH_DEVICE(Bodies);

/// Runs `body` on all but the first of `x`, as many times as that one says.
Arrays repeated(const Arrays &x, const Body &body) {
  Arrays last = whileLoop([](const Arrays &state) { return greater(state[0], 0); },
                          [&](const Arrays &state) {
                            Arrays next = body({state.begin() + 1, state.end()});
                            next.insert(next.begin(), state[0] - 1);
                            return next;
                          },
                          x);
  return {last.begin() + 1, last.end()};
}

TEST_P(Branch, RunsTheSideThatTheConditionPicks) {
  Example example{{{{}}, {{2}}}, [](const Arrays &x) {
                    return cond(
                        x[0], [&](const Arrays &y) { return Arrays{y[0] * x[0]}; },
                        [&](const Arrays &) { return Arrays{-x[1]}; }, {x[1]});
                  }};
  EXPECT_EQ(numbersOf(check(example, {scalarOf(3), vectorOf({1, 2})})[0]), (Numbers{3, 6}));
  EXPECT_EQ(numbersOf(check(example, {scalarOf(0), vectorOf({1, 2})})[0]), (Numbers{-1, -2}));
}

TEST_P(Branch, MayReturnAnOperandAConstantOrOneValueTwice) {
  Example example{{{{kN}}}, [](const Arrays &x) {
                    Array ones = full(x[0].graph(), {kN}, 1, DType::F32);
                    return cond(
                        greater(sum(x[0], {0}), 0),
                        [&](const Arrays &) { return Arrays{x[0], ones, x[0]}; },
                        [&](const Arrays &) { return Arrays(3, flip(x[0], {0}) + 1); });
                  }};
  checkOnRandomInputs(example, {0, 1, 2, 3, 4, 5, 37});
}

TEST_P(Branch, ReadsViewsAndPiecesOfASplit) {
  Example example{{{{4, 6}}, {{}}}, [](const Arrays &x) {
                    Arrays pieces = split(x[0], {2, 4}, 1);
                    Array turned = transpose(pieces[1], {1, 0});
                    return cond(
                        x[1], [&](const Arrays &) { return Arrays{matmul(turned, pieces[0])}; },
                        [&](const Arrays &) { return Arrays{pieces[0]}; });
                  }};
  checkOnRandomInputs(example, {0, 0, 0});
}

TEST_P(Branch, RefusesSizesOnlyIfItRuns) {
  Example example{{{{kN}}, {{}}}, [](const Arrays &x) {
                    return cond(
                        x[1], [&](const Arrays &) { return Arrays{takeOne(x[0], 2, 0)}; },
                        [&](const Arrays &) { return Arrays{x[1] - 1}; });
                  }};
  EXPECT_EQ(numbersOf(check(example, {vectorOf({5}), scalarOf(0)})[0]), Numbers{-1});
  EXPECT_EQ(numbersOf(check(example, {vectorOf({5, 6, 7}), scalarOf(1)})[0]), Numbers{7});
  Tensors tooShort{vectorOf({5}), scalarOf(1)};
  Program program = example.trace();
  EXPECT_THAT(errorOf([&] { load(example).run(tooShort); }), HasSubstr("index 2 is out of range"));
  EXPECT_THAT(errorOf([&] { interpret(program.main(), program.parameters, tooShort); }),
              HasSubstr("index 2 is out of range"));
}

TEST_P(While, CountsTheStepsOfCollatz) {
  Example example{{{{}, DType::I64}}, [](const Arrays &x) {
                    auto step = [](const Arrays &state) {
                      Arrays next = cond(
                          remainder(state[0], 2),
                          [&](const Arrays &) { return Arrays{3 * state[0] + 1}; },
                          [&](const Arrays &) { return Arrays{state[0] / 2}; });
                      return Arrays{next[0], state[1] + 1};
                    };
                    return whileLoop([](const Arrays &state) { return greater(state[0], 1); }, step,
                                     {x[0], scalar(x[0].graph(), 0, DType::I32)});
                  }};
  EXPECT_EQ(numbersOf(check(example, {scalarOf(27, DType::I64)})[1]), Numbers{111});
}

TEST_P(While, SwapsItsValuesAnyNumberOfTimes) {
  Example example{{{{kN}}, {{kN}}}, [](const Arrays &x) {
                    return repeated({sizeScalar(x[0].graph(), kN - 2), x[0], x[1]},
                                    [](const Arrays &y) { return Arrays{y[1], y[0]}; });
                  }};
  checkOnRandomInputs(example, {0, 2, 3, 4, 5});
}

TEST_P(While, MayHandOnAValueOrReturnOneTwice) {
  Example example{{{{kN}}, {{kN}}}, [](const Arrays &x) {
                    return repeated({sizeScalar(x[0].graph(), kN - 2), x[0], x[1], x[1]},
                                    [](const Arrays &y) {
                                      Array mixed = flip(y[1], {0}) + y[0] - y[2];
                                      return Arrays{y[0], mixed, mixed};
                                    });
                  }};
  checkOnRandomInputs(example, {2, 3, 4, 5});
}

TEST_P(While, StopsAtABadIndex) {
  // A bad index reads as 0, which would keep this loop going.
  Example example{{{{3}, DType::I64}, {{}, DType::I64}}, [](const Arrays &x) {
                    return whileLoop([](const Arrays &at) { return notEqual(at[0], 2); },
                                     [&](const Arrays &at) { return Arrays{gather(x[0], at)}; },
                                     {x[1]});
                  }};
  Tensors inputs{vectorOf({1, 7, 2}, DType::I64), scalarOf(0, DType::I64)};
  EXPECT_THAT(errorOf([&] { load(example).run(inputs); }), HasSubstr("index 7 is out of range"));
}

TEST_P(Scan, StacksEachOutputAtItsPosition) {
  for (bool reverse : {false, true}) {
    Example example{{{{kN}}, {{}}}, [&](const Arrays &x) {
                      auto [last, stacks] = scan(
                          [](const Arrays &total, const Arrays &item) {
                            return Step{{total[0] * 10 + item[0]}, total};
                          },
                          {x[1]}, {x[0]}, std::nullopt, reverse);
                      return Arrays{last[0], stacks[0]};
                    }};
    Tensors results = check(example, {vectorOf({1, 2, 3}), scalarOf(4)});
    EXPECT_EQ(numbersOf(results[0]), Numbers{reverse ? 4321.0 : 4123.0});
    EXPECT_EQ(numbersOf(results[1]), (reverse ? Numbers{432, 43, 4} : Numbers{4, 41, 412}));
  }
}

TEST_P(Scan, RunsARecurrentLayerOfAnyLength) {
  Random random(0);
  Tensor weights = reference::write(DType::F32, {19, 19},
                                    numbersOf(randomTensor(DType::Bool, {19, 19}, random)));
  Example example{{{{kN, 3, 19}}, {{3, 19}}}, [&](const Arrays &x) {
                    Array turned = transpose(x[0].graph().constant(weights), {1, 0});
                    auto [last, stacks] = scan(
                        [&](const Arrays &state, const Arrays &item) {
                          Array next = clip(matmul(state[0], turned) + item[0], -9, 9);
                          return Step{{next}, {next, sum(next, {1}), item[0]}};
                        },
                        {x[1]}, {x[0]});
                    stacks.push_back(last[0]);
                    return stacks;
                  }};
  checkOnRandomInputs(example, {0, 1, 2, 5});
}

TEST_P(Scan, NestsAndUsesArraysFromEveryLevel) {
  Example example{{{{kN, 4}}, {{4}}}, [](const Arrays &x) {
                    auto row = [&](const Arrays &outer, const Arrays &line) {
                      auto cell = [&](const Arrays &inner, const Arrays &item) {
                        Arrays next = cond(
                            greater(item[0], 0),
                            [&](const Arrays &) { return Arrays{inner[0] + outer[1] - x[1]}; },
                            [&](const Arrays &) { return Arrays{flip(inner[0], {0}) + line[0]}; });
                        return Step{next, {max(next[0], {0})}};
                      };
                      auto [last, peaks] = scan(cell, {outer[0]}, line, std::nullopt, true);
                      return Step{{clip(last[0], -9, 9), outer[0]}, peaks};
                    };
                    auto [last, stacks] = scan(row, {x[1], x[1]}, {x[0]});
                    return Arrays{last[0], stacks[0]};
                  }};
  checkOnRandomInputs(example, {0, 1, 2, 3});
}

TEST_P(Scan, NeedsNoSequenceAndNoCarriedValue) {
  Example example{
      {{{kN}}}, [](const Arrays &x) {
        auto doubled = [](const Arrays &y, const Arrays &) { return Step{{y[0] * 2}, {}}; };
        auto squared = [](const Arrays &, const Arrays &y) { return Step{{}, {y[0] * y[0]}}; };
        auto constant = [&](const Arrays &y, const Arrays &) {
          return Step{y, {sizeScalar(x[0].graph(), kN)}};
        };
        return Arrays{scan(doubled, x, {}, kN + 1).carried[0], scan(squared, {}, x).outputs[0],
                      scan(constant, x, {}, 3).outputs[0]};
      }};
  checkOnRandomInputs(example, {0, 3, 4});
}

TEST_P(Scan, RefusesSizesOnlyIfItTakesAStep) {
  Example example{{{{kN}}}, [](const Arrays &x) {
                    auto step = [&](const Arrays &, const Arrays &item) {
                      return Step{{}, {item[0] + takeOne(x[0], 1, 0)}};
                    };
                    return scan(step, {}, x).outputs;
                  }};
  checkOnRandomInputs(example, {0, 2});
  Context context = load(example);
  for (int run = 0; run < 3; ++run) // A GPU records a run that comes again.
    EXPECT_THAT(errorOf([&] { context.run(Tensors{vectorOf({1})}); }),
                HasSubstr("index 1 is out of range for axis 0 of f32[n] (n = 1)"));
}

TEST_P(Bodies, HoldRandomGraphs) {
  for (uint64_t seed : seeds(25))
    ASSERT_TRUE(randomGraph(seed, {.steps = 6, .controlFlow = 3}).check(runner()));
}

TEST_P(Bodies, MayBeLongAndLeaveEarly) {
  // The branches fill several stretches of host code, and one refuses an empty input.
  Example example{
      {{{kN}}, {{}}}, [](const Arrays &x) {
        auto body = [&](const Arrays &state, const Arrays &) {
          Array total = state[0];
          for (int i = 0; i < 70; ++i)
            total = cond(
                x[1], [&](const Arrays &) { return Arrays{total + 1}; },
                [&](const Arrays &) { return Arrays{i == 40 ? takeOne(x[0], 0, 0) : total}; })[0];
          return Step{{total}, {}};
        };
        return scan(body, {x[1]}, {}, 2).carried;
      }};
  Context context = load(example);
  EXPECT_EQ(numbersOf(context.run(Tensors{vectorOf({}), scalarOf(1)})[0]), Numbers{141});
  EXPECT_THAT(errorOf([&] { context.run(Tensors{vectorOf({}), scalarOf(0)}); }),
              HasSubstr("index 0 is out of range"));
}

TEST_P(Bodies, ShareTheirKernels) {
  Example example{{{{8}}, {{}, DType::Bool}}, [](const Arrays &x) {
                    Body wave = [](const Arrays &y) { return Arrays{sin(y[0])}; };
                    return wave(cond(x[1], wave, wave, {x[0]}));
                  }};
  EXPECT_EQ(compile(example.trace(), runner().target, runner().options).kernels.size(), 1);
}

} // namespace
} // namespace plait::test
