#include "frontend/array/Ops.h"
#include "ir/Dialect.h"
#include "ir/Literals.h"
#include "ir/reference/Elements.h"
#include "ir/reference/Interpreter.h"
#include "passes/Passes.h"

#include <gmock/gmock.h>
#include <numeric>

namespace plait::array {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// An f32 tensor of 0, 1, 2...
Tensor counting(const Ints &sizes) {
  Tensor tensor(DType::F32, sizes);
  std::iota(tensor.as<float>().begin(), tensor.as<float>().end(), 0.0F);
  return tensor;
}

std::vector<std::string> opsOf(const Program &program) {
  std::vector<std::string> names;
  for (Operation &op : program.main().front().without_terminator())
    names.push_back(op.getName().stripDialect().str());
  return names;
}

/// The elements of the first output, for inputs that count up and have these shapes.
std::vector<double> run(const Program &program, const std::vector<Ints> &shapes) {
  std::vector<Tensor> inputs;
  std::ranges::transform(shapes, std::back_inserter(inputs), counting);
  return reference::read<double>(interpret(program.main(), program.parameters, inputs)[0]);
}

auto refuses(const std::string &message) { return ThrowsMessage<Error>(HasSubstr(message)); }

class ArrayTest : public testing::Test {
protected:
  Array input(Shape shape, DType dtype = DType::F32) {
    return graph.input(fmt::format("x{}", inputCount++), dtype, std::move(shape));
  }
  Array sizesOf(Array x) { return sizeVector(graph, x.shape()); }
  Program finish(Array y) { return graph.finish({{"y", y}}); }

  int64_t selectsAfterMerging(Array a, Array b) {
    Program program = graph.finish({{"a", a}, {"b", b}});
    simplify(program.main(), Target());
    eliminateCommonSubexpressions(program.main(), Target());
    return llvm::count(opsOf(program), "select");
  }

  Graph graph;
  int inputCount = 0;
  const Expr n = Expr::symbol("n"), m = Expr::symbol("m");
};

TEST_F(ArrayTest, TrilsOfDifferentDiagonalsStayTwoNodes) {
  Array a = input({20, 20});
  EXPECT_EQ(selectsAfterMerging(tril(a, 1), tril(a, -1)), 2);
}

TEST_F(ArrayTest, TrilsOfOneDiagonalBecomeOneNode) {
  Array a = input({20, 20});
  EXPECT_EQ(selectsAfterMerging(tril(a, 1), tril(a, 1)), 1);
}

TEST_F(ArrayTest, ShapeArithmeticLeavesNoOp) {
  Array x = input({n, m, 12});
  Array leading = take(sizesOf(x), sizeVector(graph, {1, 0}), 0);
  Array shape = concatenate({prod(leading, {0}, true) * 3, sizeVector(graph, {-1})}, 0);
  Array y = reshape(x, toSizes(shape));
  EXPECT_EQ(y.shape(), (Shape{3 * m * n, 4}));
  EXPECT_THAT(opsOf(finish(y)), ElementsAre("reshape"));
}

TEST_F(ArrayTest, SelectingAmongSizesFolds) {
  Array shape = sizeVector(graph, {n, -1, m + 1});
  EXPECT_EQ(toSizes(where(equal(shape, -1), 1, shape)), (Shape{n, 1, m + 1}));
}

TEST_F(ArrayTest, SizesSurviveARoundTripThroughFloats) {
  Array size = astype(sizeScalar(graph, n), DType::F32);
  EXPECT_EQ(toSize(floor(size * 1.5)), floorDiv(3 * n, 2));
  EXPECT_EQ(toSize(ceil(size / 7)), ceilDiv(n, 7));
}

TEST_F(ArrayTest, FloatArithmeticThatRoundsIsNotFolded) {
  Array size = astype(sizeScalar(graph, n), DType::F32);
  EXPECT_THAT([&] { toSize(size * 0.7); }, refuses("symbolic sizes"));
  EXPECT_THAT([&] { toSize(size / 3 * 3); }, refuses("symbolic sizes"));
}

TEST_F(ArrayTest, FoldedSizesEqualTheOpsTheyReplace) {
  auto compute = [](Array a) {
    Array b = a - 4;
    return stack({b / 3, fmod(b, 3), remainder(b, -3), abs(b), where(less(b, 0), a, -a),
                  astype(equal(b, 0) | greaterEqual(a, 7), DType::I64),
                  astype(astype(b, DType::F32) * 0.75, DType::I64)},
                 0);
  };
  Shape folded = toSizes(compute(sizeScalar(graph, n)));
  for (int64_t size = 0; size < 10; ++size) {
    Shape substituted = folded;
    for (Expr &element : substituted)
      element = element.substitute(n, size);
    EXPECT_EQ(substituted, toSizes(compute(sizeScalar(graph, size)))) << "at " << size;
  }
}

TEST_F(ArrayTest, SizesUsedAsDataAreReadAtRunTime) {
  Program program = finish(astype(sizesOf(input({n, 3})) * 2 + 1, DType::F32));
  EXPECT_THAT(opsOf(program), testing::Not(testing::Contains("mul")));
  EXPECT_THAT(run(program, {{5, 3}}), ElementsAre(11, 7));
}

TEST_F(ArrayTest, ValuesOfLargeConstantsAreComputedOnDemand) {
  EXPECT_EQ(toInt(max(graph.constant(counting({1000})), {0})), 999);
}

TEST_F(ArrayTest, AValueThatNeedsAnInputNamesIt) {
  Array axis = input({}, DType::I64) + 1;
  EXPECT_THAT([&] { toInt(axis); }, ThrowsMessage<DependsOnInput>(HasSubstr("'x0'")));
}

TEST_F(ArrayTest, ASlicedTableLimitsTheSizeThatItMeets) {
  Array y = input({n}) + slice(graph.constant(counting({100})), {{0, 0, n}});
  EXPECT_EQ(y.shape(), Shape{n});
  Program program = finish(y);
  EXPECT_THAT(run(program, {{3}}), ElementsAre(0, 2, 4));
  EXPECT_THAT([&] { run(program, {{101}}); }, refuses("n must be at most 100"));
}

TEST_F(ArrayTest, DifferentSymbolsThatBroadcastMustBeEqual) {
  Array a = input({n});
  Program program = finish(a * input({m}));
  EXPECT_THAT(run(program, {{3}, {3}}), ElementsAre(0, 1, 4));
  EXPECT_THAT([&] { run(program, {{3}, {1}}); }, refuses("must be equal"));
}

TEST_F(ArrayTest, AnInferredSizeMustDivide) {
  Program program = finish(reshape(input({n}), {-1, 2}));
  EXPECT_THAT(run(program, {{2}}), ElementsAre(0, 1));
  EXPECT_THAT([&] { run(program, {{3}}); }, refuses("cannot reshape f32[n] to [-1, 2]"));
}

TEST_F(ArrayTest, SymbolicSlicesAgreeWithFixedOnes) {
  for (int64_t step : {-2, -1, 1, 3})
    for (int64_t start : Ints{-kEnd, -4, -1, 0, 2, kEnd})
      for (int64_t stop : Ints{-kEnd - 1, -3, -1, 0, 1, 5, kEnd}) {
        auto trace = [&](const Expr &size) {
          Graph sliced;
          Array x = sliced.input("x", DType::F32, {size});
          return sliced.finish({{"y", slice(x, {{0, start, stop, step}})}});
        };
        Program symbolic = trace(n);
        for (int64_t size = 1; size < 8; ++size)
          EXPECT_EQ(run(symbolic, {{size}}), run(trace(size), {{size}}))
              << fmt::format("{}:{}:{} of {}", start, stop, step, size);
      }
}

TEST_F(ArrayTest, TheLastElementOfAnAxisHasSizeOne) {
  EXPECT_EQ(slice(input({n}), {{0, -1, kEnd}}).shape(), Shape{1});
}

TEST_F(ArrayTest, ABatchTimesOneMatrixIsOneProduct) {
  Array batch = input({n, m, 4});
  Program program = finish(matmul(batch, input({4, 5})));
  EXPECT_THAT(opsOf(program), ElementsAre("reshape", "matmul", "reshape"));
  EXPECT_EQ(shapeOf(*program.main().getOps<MatmulOp>().begin()), (Shape{m * n, 5}));
}

TEST_F(ArrayTest, TakingAConstantIndexIsASlice) {
  Program program = finish(take(input({3, n}), sizeScalar(graph, -1), 0));
  EXPECT_THAT(opsOf(program), ElementsAre("slice", "reshape"));
  EXPECT_THAT(run(program, {{3, 2}}), ElementsAre(4, 5));
}

TEST_F(ArrayTest, ArgmaxTakesNanForTheLargest) {
  Array x = realVector(graph, {1, kNan, 9, kNan, 0});
  EXPECT_EQ(toInt(argmax(x, 0)), 1);
  EXPECT_EQ(toInt(argmin(x, 0, false, Tie::Last)), 3);
}

TEST_F(ArrayTest, ReflectionMayReachFurtherThanTheAxis) {
  Array padded = pad(sizeVector(graph, {1, 2, 3}), {{5}, {0}}, PadMode::Reflect);
  EXPECT_THAT(toInts(padded), ElementsAre(2, 1, 2, 3, 2, 1, 2, 3));
}

TEST_F(ArrayTest, NumbersTakeTheTypeOfTheArray) {
  EXPECT_EQ((input({2}, DType::F16) * 0.5).dtype(), DType::F16);
  EXPECT_EQ((input({2}, DType::U8) + 1).dtype(), DType::U8);
  EXPECT_EQ((input({2}, DType::I32) * 0.5).dtype(), DType::F32);
}

TEST(PromotionTest, IsSymmetricAndHoldsBothSigns) {
  for (const DTypeInfo &a : kDTypes)
    for (const DTypeInfo &b : kDTypes)
      EXPECT_EQ(promoteTypes(a.dtype, b.dtype), promoteTypes(b.dtype, a.dtype));
  EXPECT_EQ(promoteTypes(DType::U8, DType::I8), DType::I16);
  EXPECT_EQ(promoteTypes(DType::F16, DType::BF16), DType::F32);
}

TEST_F(ArrayTest, IllTypedOperationsThrowAndLeaveNothingBehind) {
  Array x = input({2, 3}), bools = input({2}, DType::Bool);
  EXPECT_THAT([&] { x + bools; }, refuses("[2, 3] and [2] do not broadcast"));
  EXPECT_THAT([&] { transpose(x, {1}); }, refuses("does not permute"));
  EXPECT_THAT([&] { bools + bools; }, refuses("numbers"));
  EXPECT_THAT([&] { sum(x, {2}); }, refuses("axis 2 is out of range"));
  EXPECT_THAT(opsOf(finish(-x)), ElementsAre("neg"));
}

TEST_F(ArrayTest, LargeConstantsThatAreUsedBecomeParametersWithoutACopy) {
  Tensor weights = counting({kLargestLiteral + 1});
  graph.constant(weights, "unused");
  Array first = graph.constant(weights, "w");
  Program program = finish(first + graph.constant(weights, "w"));
  ASSERT_EQ(program.parameters.size(), 2);
  EXPECT_EQ(program.parameters.at("w").bytes().data(), weights.bytes().data());
}

} // namespace
} // namespace plait::array
