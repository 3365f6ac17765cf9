// What the builder does while it traces a body, and what it refuses.
#include "tests/control/Fixture.h"

#include <gmock/gmock.h>

namespace plait::test {
namespace {

using testing::HasSubstr;

class Tracing : public testing::Test {
protected:
  static Arrays same(const Arrays &arrays) { return arrays; }
  static Step keep(const Arrays &carried, const Arrays &) { return {carried, {}}; }
  static Body returning(const Arrays &arrays) {
    return [=](const Arrays &) { return arrays; };
  }

  Graph graph;
  Array flag = graph.input("flag", DType::Bool, {});
  Array x = graph.input("x", DType::F32, {kN});
  Array y = graph.input("y", DType::F32, {3});
};

TEST_F(Tracing, KnowsConstantsAndSizesInsideABody) {
  Array size = sizeScalar(graph, kN) * 2;
  cond(flag,
       [&](const Arrays &given) {
         EXPECT_EQ(toSize(given[0] + size + 1), 4 * kN + 1);
         return given;
       },
       same, {size});
}

TEST_F(Tracing, DoesNotKnowWhatALoopCarries) {
  auto body = [](const Arrays &i, const Arrays &) { return Step{{i[0] + toInt(i[0])}, {}}; };
  EXPECT_THAT(errorOf([&] { scan(body, {sizeScalar(graph, 1)}, {x}); }),
              HasSubstr("depends on a branch, loop or callback"));
}

TEST_F(Tracing, NamesBothTypesOfBranchesThatDiffer) {
  EXPECT_EQ(
      errorOf([&] { cond(flag, returning({x, x}), returning({x, y})); }),
      "branches must return the same types, but these return f32[n] and f32[3] (at position 1)");
  EXPECT_THAT(errorOf([&] { cond(flag, returning({x, x}), returning({x})); }),
              HasSubstr("2 array(s) and 1 array(s)"));
}

TEST_F(Tracing, NamesBothTypesOfACarriedValueThatChanges) {
  auto widened = [](const Arrays &state) { return Arrays{astype(state[0], DType::F64)}; };
  EXPECT_THAT(errorOf([&] { whileLoop([&](const Arrays &) { return flag; }, widened, {y}); }),
              HasSubstr("takes f32[3] and returns f64[3]"));
}

TEST_F(Tracing, RefusesAConditionOfSeveralElements) {
  EXPECT_THAT(errorOf([&] { cond(y, same, same); }), HasSubstr("one element, not f32[3]"));
}

TEST_F(Tracing, RefusesAScanWithoutOneLength) {
  EXPECT_THAT(errorOf([&] { scan(keep, {x}, {}); }), HasSubstr("a sequence or a length"));
  EXPECT_THAT(errorOf([&] { scan(keep, {x}, {}, -1); }), HasSubstr("negative"));
  EXPECT_THAT(errorOf([&] { scan(keep, {x}, {flag}); }), HasSubstr("no first axis"));
  EXPECT_THAT(errorOf([&] { scan(keep, {x}, {y}, 4); }),
              HasSubstr("4 steps cannot run over f32[3]"));
}

TEST_F(Tracing, RefusesAnArrayThatEscapedItsBody) {
  Arrays escaped;
  auto leak = [&](const Arrays &) { return escaped = {exp(y)}; };
  auto reuse = [&](const Arrays &) { return escaped; };
  EXPECT_THAT(errorOf([&] { cond(flag, leak, reuse); }), HasSubstr("outside the branch or loop"));
  EXPECT_THAT(errorOf([&] { exp(escaped[0]); }), HasSubstr("outside the branch or loop"));
  EXPECT_THAT(errorOf([&] { graph.finish({{"z", escaped[0]}}); }), HasSubstr("outside the branch"));
}

TEST_F(Tracing, KeepsNothingOfABodyThatThrows) {
  auto fail = [&](const Arrays &state, const Arrays &) -> Step {
    takeOne(x * takeOne(state[0], 0, 0), 5, 0);
    throw std::domain_error("not ours");
  };
  auto outer = [&](const Arrays &) { return scan(fail, {exp(y)}, {x}).carried; };
  EXPECT_THROW(cond(flag, returning({y}), outer), std::domain_error);
  Program program = graph.finish({{"z", y + 1}});
  EXPECT_EQ(program.module->getBody()->getOperations().size(), 1);
  Tensors inputs{scalarOf(0, DType::Bool), vectorOf({1}), vectorOf({1, 2, 3})};
  EXPECT_EQ(numbersOf(Runner()(program, inputs)[0]), (Numbers{2, 3, 4}));
}

TEST_F(Tracing, RequiresAgainWhatOnlyABranchRequired) {
  cond(
      flag, [&](const Arrays &) { return Arrays{takeOne(x, 1, 0)}; },
      returning({takeOne(y, 0, 0)}));
  Program program = graph.finish({{"z", takeOne(x, 1, 0)}});
  Tensors inputs{scalarOf(0, DType::Bool), vectorOf({1}), vectorOf({1, 2, 3})};
  EXPECT_THAT(errorOf([&] { Runner()(program, inputs); }), HasSubstr("index 1 is out of range"));
}

TEST_F(Tracing, TiesOnlyInputs) {
  EXPECT_THAT(errorOf([&] { graph.tie(exp(y), 0); }), HasSubstr("only an input"));
}

TEST_F(Tracing, TiesOnlyToOneOutputOfTheSameType) {
  graph.tie(y, 1);
  EXPECT_THAT(errorOf([&] { graph.finish({{"a", y}}); }), HasSubstr("there are 1 output(s)"));
  EXPECT_THAT(errorOf([&] { graph.finish({{"a", y}, {"b", x}}); }), HasSubstr("f32[3] and f32[n]"));
  graph.tie(y, 0);
  EXPECT_THAT(errorOf([&] { graph.finish({{"a", y}, {"b", y}}); }), HasSubstr("tied already"));
}

} // namespace
} // namespace plait::test
