#include "runtime/Model.h"

#include "runtime/Binding.h"
#include "tests/runtime/Fixtures.h"

#include <thread>

namespace plait {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

std::shared_ptr<const Model> gatherModel(int factor = 1) {
  return std::make_shared<const Model>(gatherExecutable(factor));
}

std::vector<Tensor> inputsFor(const std::vector<int64_t> &indices) {
  return {vectorOf(DType::I64, indices), vectorOf(DType::F32, std::vector(indices.size(), 0.5F))};
}

std::vector<float> run(Context &context, const std::vector<int64_t> &indices) {
  Tensor output = context.run(inputsFor(indices)).at(0);
  return {output.as<float>().begin(), output.as<float>().end()};
}

std::string refusalOf(const std::vector<Tensor> &inputs) {
  return errorOf([&] { Context(gatherModel()).run(inputs); });
}

TEST(Model, RunsAtSizesThatGrowAndShrink) {
  Context context(gatherModel(), 3);
  for (int count : {1, 0, 1000, 7})
    EXPECT_EQ(run(context, std::vector<int64_t>(count, 2)), std::vector(count, 30.5F));
}

TEST(Model, ReadsWeightsInPlace) {
  Executable executable = gatherExecutable();
  Context context(std::make_shared<const Model>(executable));
  executable.weights[0].as<float>()[1] = 7;
  EXPECT_THAT(run(context, {1, 3}), ElementsAre(7.5, 40.5));
}

TEST(Model, KeepsItsOwnCodeBesideAndAfterOthers) {
  Context lasting(gatherModel(1));
  for (int factor : {2, 1, 2}) {
    Context brief(gatherModel(factor));
    EXPECT_THAT(run(brief, {0}), ElementsAre(10 * factor + 0.5));
    EXPECT_THAT(run(lasting, {0}), ElementsAre(10.5));
  }
}

TEST(Model, IsSharedByContextsOnSeveralThreads) {
  std::shared_ptr<const Model> model = gatherModel();
  std::vector<std::jthread> threads;
  for (int64_t index = 0; index < 4; ++index)
    threads.emplace_back([=] {
      Context context(model, 2);
      for (int i = 0; i < 20; ++i)
        EXPECT_THAT(run(context, std::vector(100, index)), Each(10 * index + 10.5));
    });
}

TEST(Model, RefusesCodeThatIsNoLibrary) {
  Executable executable = gatherExecutable();
  executable.hostCode = "text";
  EXPECT_THAT(errorOf([&] { Model model(executable); }), HasSubstr("cannot load the model's code"));
}

TEST(Model, LoadsAvx512CodeOnlyWhereItCanRun) {
  Executable executable = gatherExecutable();
  executable.isa = Isa::Avx512;
  EXPECT_THAT(errorOf([&] { Model model(executable); }),
              HasSubstr(runsHere(Isa::Avx512) ? "no error" : "lacks avx512f"));
}

TEST(Context, ReportsABadIndexAndStaysUsable) {
  Context context(gatherModel());
  EXPECT_EQ(errorOf([&] { run(context, {0, 9}); }),
            "node 'lookup': index 9 is out of range for an axis of size 4");
  EXPECT_THAT(run(context, {3}), ElementsAre(40.5));
}

TEST(Context, ReportsARefusalWithTheSizes) {
  EXPECT_EQ(refusalOf(inputsFor(std::vector<int64_t>(1001))), "the input is too long (n = 1001)");
}

TEST(Context, RefusesAnOutputOfTheWrongSize) {
  std::vector<Tensor> outputs{Tensor(DType::F32, {1})};
  EXPECT_EQ(errorOf([&] { Context(gatherModel()).run(inputsFor({0, 1}), outputs); }),
            "output 'y' must be f32[2], not f32[1]");
}

TEST(Binding, RefusesTheWrongTypeRankOrCount) {
  Tensor indices(DType::I64, {2});
  EXPECT_EQ(refusalOf({indices, Tensor(DType::F64, {2})}), "input 'x' must be f32[n], not f64[2]");
  EXPECT_EQ(refusalOf({indices, Tensor(DType::F32, {})}), "input 'x' must be f32[n], not f32[]");
  EXPECT_EQ(refusalOf({indices}), "the model takes 2 inputs, not 1");
}

TEST(Binding, RefusesTwoValuesForOneSymbol) {
  EXPECT_EQ(refusalOf({Tensor(DType::I64, {0}), Tensor(DType::F32, {3})}),
            "the size 'n' is 0 on axis 0 of input 'indices', but 3 on axis 0 of input 'x'");
}

} // namespace
} // namespace plait
