#include "tests/control/Fixture.h"

#include <cmath>

namespace plait::test {
namespace {

PLAIT_ON_EACH_DEVICE(Sort);

Arrays bothOrders(const Arrays &x) { return {argsort(x[0], 0), argsort(x[0], 0, true)}; }

TEST_P(Sort, KeepsTiesInOrderAndPutsNaNsLast) {
  for (DType dtype : {DType::F16, DType::F32, DType::F64}) {
    Tensors orders =
        check({{{{kN}, dtype}}, bothOrders},
              {vectorOf({NAN, 0.0, 2, -0.0, -INFINITY, -NAN, 2, INFINITY, -1}, dtype)});
    EXPECT_EQ(numbersOf(orders[0]), (Numbers{4, 8, 1, 3, 2, 6, 7, 0, 5}));
    EXPECT_EQ(numbersOf(orders[1]), (Numbers{7, 2, 6, 1, 3, 8, 4, 0, 5}));
  }
}

TEST_P(Sort, OrdersAnyBitsOfEveryType) {
  Random random(0);
  for (const DTypeInfo &info : kDTypes) {
    Tensor data(info.dtype, {150});
    for (std::byte &byte : data.bytes()) // With few kinds of byte, many keys differ only late.
      byte = static_cast<std::byte>(
          info.dtype == DType::Bool ? random.pick({0, 1}) : random.pick({0, 0, 0, 1, 128, 255}));
    Example example{{{{150}, info.dtype}}, bothOrders};
    Program program = example.trace();
    Tensors expected = interpret(program.main(), program.parameters, Tensors{data});
    for (auto [got, wanted] : llvm::zip_equal(load(example).run(Tensors{data}), expected))
      EXPECT_TRUE(agree(got, wanted)) << info.name;
  }
}

TEST_P(Sort, HandlesLongRowsWithPatterns) {
  constexpr int64_t kLength = 3000;
  Numbers rows;
  for (int pattern = 0; pattern < 5; ++pattern)
    for (int64_t i = 0; i < kLength; ++i) {
      std::array<int64_t, 5> values{i, -i, 0, std::min(i, kLength - i), i % 750};
      rows.push_back(static_cast<double>(values[pattern]));
    }
  check({{{{5, kLength}}}, [](const Arrays &x) { return Arrays{argsort(x[0])}; }},
        {reference::write(DType::F32, {5, kLength}, rows)});
}

TEST_P(Sort, RunsAlongEachAxis) {
  auto sorted = [](const Arrays &x) {
    return Arrays{sort(x[0], 0), sort(x[0] * x[0], 1, true),
                  argsort(transpose(x[0], {2, 0, 1}), 0)};
  };
  checkOnRandomInputs({{{{3, kN, 17}}}, sorted}, {0, 1, 2, 70});
}

TEST_P(Sort, SearchesFromEitherSide) {
  Tensors inputs{vectorOf({1, 2, 2, 5, NAN}), vectorOf({0, 2, 3, 5, INFINITY, NAN})};
  for (const Expr &size : {Expr(5), kN}) {
    Tensors places =
        check({{{{size}}, {{6}}},
               [](const Arrays &x) {
                 return Arrays{searchsorted(x[0], x[1]), searchsorted(x[0], x[1], true)};
               }},
              inputs);
    EXPECT_EQ(numbersOf(places[0]), (Numbers{0, 1, 3, 3, 4, 4}));
    EXPECT_EQ(numbersOf(places[1]), (Numbers{0, 3, 3, 4, 4, 5}));
  }
}

TEST_P(Sort, SearchesAnEmptyVector) {
  Example example{{{{kN}}, {{2}}},
                  [](const Arrays &x) { return Arrays{searchsorted(x[0], x[1])}; }};
  EXPECT_EQ(numbersOf(check(example, {vectorOf({}), vectorOf({1, 2})})[0]), (Numbers{0, 0}));
}

} // namespace
} // namespace plait::test
