// Tied results and carried values are right whether or not they can be written in place.
#include "runtime/ExecutableFile.h"
#include "tests/control/Fixture.h"
#include "tests/support/RandomGraph.h"

#include <gmock/gmock.h>

namespace plait::test {
namespace {

PLAIT_ON_EACH_DEVICE(InPlace);

/// Two layers' forward pass, backward pass and update with two moments. The inputs are two weights
/// and two biases, their first and second moments, a batch and its targets.
Arrays trainingStep(const Arrays &all) {
  Array x = all[12], hidden = maximum(matmul(x, all[0]) + all[2], 0);
  Array error = matmul(hidden, all[1]) + all[3] - all[13];
  Array back = where(greater(hidden, 0), matmul(error, swapAxes(all[1], 0, 1)), 0);
  Arrays gradients{matmul(swapAxes(x, 0, 1), back), matmul(swapAxes(hidden, 0, 1), error),
                   sum(back, {0}), sum(error, {0})};
  Arrays next(all.begin(), all.begin() + 12);
  for (size_t i = 0; i < 4; ++i) {
    next[4 + i] = 0.9 * all[4 + i] + 0.1 * gradients[i];
    next[8 + i] = 0.99 * abs(all[8 + i]) + 0.01 * square(gradients[i]);
    next[i] = all[i] - 0.1 * next[4 + i] / (sqrt(next[8 + i]) + 1);
  }
  return next;
}

Example training(size_t tied) {
  Example example{{}, trainingStep, tied};
  for (int copy = 0; copy < 3; ++copy)
    example.inputs.insert(example.inputs.end(), {{{11, 37}}, {{37, 5}}, {{37}}, {{5}}});
  example.inputs.insert(example.inputs.end(), {{{9, 11}}, {{9, 5}}});
  return example;
}

TEST_P(InPlace, TrainsAsItDoesApart) { checkOnRandomInputs(training(12)); }

TEST_P(InPlace, TrainsWithoutCopies) {
  Target target = runner().target;
  auto launches = [&](size_t tied) {
    return compile(training(tied).trace(), target, runner().options).launchCount;
  };
  EXPECT_EQ(launches(12), launches(0));
}

TEST_P(InPlace, SurvivesEachKindOfHazard) {
  const std::vector<Body> hazards = {
      [](const Arrays &x) { return Arrays{x[1], x[0]}; },
      [](const Arrays &x) { return Arrays{x[0] + x[1], x[0] - x[1]}; },
      [](const Arrays &x) { return Arrays{x[0] + swapAxes(x[0], 0, 1), flip(x[1], {1})}; },
      [](const Arrays &x) { return Arrays{matmul(x[0], x[1]), x[1] - matmul(x[0], x[0])}; },
      [](const Arrays &x) {
        return Arrays{x[0] - max(x[0], {1}, true), x[1] - sum(x[1], {0}, true)};
      },
      [](const Arrays &x) { return Arrays{x[0] - swapAxes(max(x[0], {1}, true), 0, 1), x[1]}; },
      [](const Arrays &x) { return Arrays{x[0] - swapAxes(x[1], 0, 1), cumsum(x[1], 1)}; },
      [](const Arrays &x) { return Arrays{x[0] + 1, matmul(x[0] + 1, x[0])}; },
      [](const Arrays &x) {
        Array first = sizeVector(x[0].graph(), {0, 0});
        return Arrays{scatter(x[0], {first}, takeOne(x[0], 0, 0), Reduction::Add),
                      scatter(x[1], {first}, takeOne(x[0], -1, 0), Reduction::Add)};
      }};
  for (const Body &hazard : hazards)
    checkOnRandomInputs({{{{kN, kN}}, {{kN, kN}}}, hazard, 2}, {1, 37});
}

TEST_P(InPlace, KeepsAValueOfEachRowUntilTheRowIsDone) {
  auto step = [](const Arrays &x) {
    Array scaled = x[1] * x[0];
    return Arrays{x[0] + sum(scaled, {1}, true), scaled};
  };
  checkOnRandomInputs({{{{5, 1}}, {{5, 300}}}, step, 2});
}

/// A few ops on `x`, which are square matrices, that give as many again.
Arrays randomStep(Arrays x, uint64_t seed) {
  Random random(seed);
  Arrays made = x;
  for (int64_t steps = random.between(1, 7); steps > 0; --steps) {
    Array a = random.pick(made), b = random.pick(made);
    Array index = sizeVector(a.graph(), {random.between(0, 2)});
    int64_t axis = random.between(0, 1);
    Array next = random.pick({a + b, a - b, maximum(a, b), swapAxes(a, 0, 1), flip(a, {axis}),
                              a - matmul(b, random.pick(made)), a + sum(b, {axis}, true),
                              cumsum(a, axis), sort(a, axis),
                              scatter(a, {index}, max(b, {axis}, true), Reduction::Add, axis)});
    made.push_back(random.oneIn(2) ? next : fmod(next, 7));
  }
  for (Array &result : x)
    result = random.pick(ArrayRef(made).take_back(random.pick({3, 100})));
  return x;
}

TEST_P(InPlace, HoldsForRandomStepsAndLoopsOfThem) {
  for (uint64_t seed : seeds(16)) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    int64_t size = random.pick({3, 16, 35}), length = random.between(0, 3);
    auto step = [&](const Arrays &x, const Arrays &) { return Step{randomStep(x, seed), {}}; };
    auto once = [&](const Arrays &x) { return randomStep(x, seed); };
    auto looped = [&](const Arrays &x) { return scan(step, x, {}, length).carried; };
    checkOnRandomInputs(
        {std::vector<Input>(3, {{size, size}, random.pick({DType::F32, DType::I32})}),
         seed % 2 ? Body(once) : Body(looped), 3});
  }
}

const Example kAccumulate{
    {{{4}}, {{4}}}, [](const Arrays &x) { return Arrays{x[0] + flip(x[1], {0})}; }, 1};

TEST(Tie, IsKeptInTheFile) {
  std::string path = testing::TempDir() + "tied.plait";
  saveExecutable(compile(kAccumulate.trace(), Target::host()), path);
  Executable loaded = loadExecutable(path);
  EXPECT_EQ(loaded.inputs[0].tiedOutput, 0);
  EXPECT_EQ(loaded.inputs[1].tiedOutput, -1);
}

TEST(Tie, AllowsNoOtherSharing) {
  Context context(std::make_shared<const Model>(compile(kAccumulate.trace(), Target::host())));
  Tensor a = vectorOf({1, 2, 3, 4}), b = vectorOf({1, 2, 3, 4});
  for (const Tensors &inputs : {Tensors{b, a}, Tensors{a, a}})
    EXPECT_THAT(
        errorOf([&] { context.run(inputs, Tensors{a}); }),
        testing::AllOf(testing::HasSubstr("input 'x1'"), testing::HasSubstr("output 'y0'")));
}

} // namespace
} // namespace plait::test
