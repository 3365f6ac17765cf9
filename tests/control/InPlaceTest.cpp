// Tied results and carried values are right whether or not they can be written in place.
#include "frontend/array/Gradient.h"
#include "runtime/ExecutableFile.h"
#include "tests/control/Fixture.h"
#include "tests/support/RandomGraph.h"

#include <gmock/gmock.h>

namespace plait::test {
namespace {

PLAIT_ON_EACH_DEVICE(InPlace);

using Loss = Array (*)(const Arrays &weights, Array x, Array targets);

/// A forward pass, a backward pass and an update with two moments. The inputs are the weights,
/// their first and second moments, a batch and its targets.
Example training(Loss loss, const std::vector<Input> &weights, const std::vector<Input> &data) {
  size_t count = weights.size();
  auto step = [=](const Arrays &all) {
    Arrays watched = watch(ArrayRef(all).take_front(count).vec());
    Arrays gradients = gradient(loss(watched, all[3 * count], all.back()), watched);
    Arrays next = ArrayRef(all).take_front(3 * count);
    for (size_t i = 0; i < count; ++i) {
      Array &mean = next[count + i], &spread = next[2 * count + i];
      mean = 0.9 * mean + 0.1 * gradients[i];
      spread = 0.99 * abs(spread) + 0.01 * square(gradients[i]);
      next[i] = all[i] - 0.1 * mean / (sqrt(spread) + 1);
    }
    return next;
  };
  Example example{{}, step, 3 * count};
  for (const std::vector<Input> &more : {weights, weights, weights, data})
    llvm::append_range(example.inputs, more);
  return example;
}

Example trainingTwoLayers() {
  auto loss = [](const Arrays &w, Array x, Array targets) {
    return sum(square(matmul(relu(matmul(x, w[0]) + w[1]), w[2]) + w[3] - targets), {0, 1});
  };
  return training(loss, {{{11, 37}}, {{37}}, {{37, 5}}, {{5}}}, {{{9, 11}}, {{9, 5}}});
}

Example trainingConvolutions() {
  auto loss = [](const Arrays &w, Array x, Array targets) {
    for (size_t layer : {0, 2})
      x = relu(conv(x, w[layer], windowOf(w[layer])) + alongAxis(w[layer + 1], 1, 4));
    Array scores = matmul(flatten(maxPool(x, Window({2, 2})), 1, 4), w[4]) + w[5];
    return -mean(logSoftmax(scores) * targets, {0, 1});
  };
  return training(loss, {{{8, 1, 3, 3}}, {{8}}, {{16, 8, 3, 3}}, {{16}}, {{144, 10}}, {{10}}},
                  {{{32, 1, 8, 8}}, {{32, 10}}});
}

TEST_P(InPlace, TrainsAsItDoesApart) { checkOnRandomInputs(trainingTwoLayers()); }

TEST_P(InPlace, TrainsWithoutCopies) {
  auto launches = [](const Example &example) {
    return compile(example.trace(), runner().target, runner().options).launchCount;
  };
  for (const Example &tied : {trainingTwoLayers(), trainingConvolutions()})
    EXPECT_EQ(launches(tied), launches({tied.inputs, tied.function}));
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
