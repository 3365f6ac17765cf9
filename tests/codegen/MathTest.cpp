// Compiles each function of codegen/Math.h, and compares it with the C library's long double one.
#include "codegen/Math.h"
#include "codegen/Llvm.h"
#include "runtime/HostCode.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

namespace plait {
namespace {

using Wide = long double;
using Emitter = std::function<Val(Code &, Val, Val)>;

struct Function {
  Function(const char *name, double ulps, Val (*emit)(Code &, Val, Val), Wide (*exact)(Wide, Wide))
      : name(name), ulps(ulps), emit(emit), exact(exact) {}
  Function(const char *name, double ulps, Val (*emit)(Code &, Val), Wide (*exact)(Wide))
      : name(name), ulps(ulps), emit([=](Code &code, Val x, Val) { return emit(code, x); }),
        exact([=](Wide x, Wide) { return exact(x); }) {}

  std::string name;
  double ulps;
  Emitter emit;
  std::function<Wide(Wide, Wide)> exact;
};

const Function kFunctions[] = {
    {"exp", 2, math::exp, expl},
    {"expm1", 2, math::expm1, expm1l},
    {"log", 1, math::log, logl},
    {"log1p", 1, math::log1p, log1pl},
    {"logistic", 3.5, math::logistic, [](Wide x) { return 1 / (1 + expl(-x)); }},
    {"tanh", 3, math::tanh, tanhl},
    {"erf", 3, math::erf, erfl},
    {"sin", 2, math::sin, sinl},
    {"cos", 2, math::cos, cosl},
    {"pow", 1, math::pow, powl},
    {"atan2", 2, math::atan2, atan2l},
    {"remainder", 0, math::remainder, fmodl},
};

const Function &named(std::string_view name) {
  return *std::ranges::find(kFunctions, name, &Function::name);
}

template <typename T> constexpr DType kDType = sizeof(T) == 4 ? DType::F32 : DType::F64;
template <typename T> using Limits = std::numeric_limits<T>;

/// Which operands are vectors. A scalar one is the same for a whole call.
struct Layout {
  int lanes = 8;
  bool xVaries = true, yVaries = true;
};

/// Adds `void map(x, y, result, count)` to the unit.
void emitMap(Unit &unit, const Emitter &emit, DType dtype, Layout layout) {
  llvm::Type *pointer = llvm::PointerType::getUnqual(unit.context());
  llvm::Function *function = addFunction(
      unit.module(), "map", {pointer, pointer, pointer, registerType(unit.context(), DType::I64)});
  Code code(function);
  Expr count = Expr::symbol("count");
  code.bind(count, {code.builder(), function->getArg(3), DType::I64});
  code.forLanes(count, layout.lanes, [&](const Expr &i) {
    Val x = code.load({function->getArg(0), dtype}, layout.xVaries ? i : Expr(0));
    Val y = code.load({function->getArg(1), dtype}, layout.yVaries ? i : Expr(0));
    code.store({function->getArg(2), dtype}, i, emit(code, x, y));
  });
  code.builder().CreateRetVoid();
}

template <typename T> struct Operands {
  std::vector<T> x, y;

  void add(Wide first, Wide second = 0) {
    x.push_back(static_cast<T>(first));
    y.push_back(static_cast<T>(second));
  }
};

template <typename T>
std::vector<T> evaluate(const Emitter &emit, const Operands<T> &operands, Layout layout = {}) {
  Unit unit("math", Target::host(), Device::Cpu);
  emitMap(unit, emit, kDType<T>, layout);
  Executable executable;
  executable.hostCode = linkSharedObject(unit.compile({}));
  HostCode library(executable);
  std::vector<T> results(operands.x.size());
  library.function<void (*)(const T *, const T *, T *, int64_t)>("map")(
      operands.x.data(), operands.y.data(), results.data(), std::ssize(results));
  return results;
}

/// A wrong sign, even of zero, or a wrong NaN is an infinite error.
template <typename T> double ulpError(T actual, Wide exact) {
  if (std::isnan(actual) || std::isnan(exact))
    return std::isnan(actual) == std::isnan(exact) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(exact))
    return INFINITY;
  // Infinity counts as the number after the largest.
  Wide overflow = std::ldexp(1.0L, Limits<T>::max_exponent);
  auto saturated = [&](Wide x) { return std::min(std::abs(x), overflow); };
  int exponent = std::ilogb(std::clamp<Wide>(std::abs(exact), Limits<T>::min(), Limits<T>::max()));
  return static_cast<double>(
      std::ldexp(std::abs(saturated(actual) - saturated(exact)), Limits<T>::digits - 1 - exponent));
}

template <typename T>
void expectWithin(double ulps, const Function &function, const Operands<T> &operands,
                  Layout layout = {}) {
  std::vector<T> results = evaluate(function.emit, operands, layout);
  std::vector<double> errors;
  for (auto [x, y, result] : llvm::zip(operands.x, operands.y, results))
    errors.push_back(ulpError(result, function.exact(x, y)));
  size_t worst = std::ranges::max_element(errors) - errors.begin();
  EXPECT_LE(errors[worst], ulps) << fmt::format("{} {}({}, {}) = {}", kDType<T>, function.name,
                                                operands.x[worst], operands.y[worst],
                                                results[worst]);
}

/// All pairs of the values that functions treat specially.
template <typename T> Operands<T> specialOperands() {
  std::vector<Wide> values;
  Wide lastOdd = 2 / Limits<T>::epsilon() - 1;
  for (Wide size : std::initializer_list<Wide>{
           0, Limits<T>::denorm_min(), Limits<T>::min(), 0.5, 1 - Limits<T>::epsilon() / 2, 1,
           1 + Limits<T>::epsilon(), 2, 2.5, 3, 1e4, lastOdd, lastOdd + 1, Limits<T>::max(),
           std::log(Limits<T>::max()), INFINITY, NAN})
    values.insert(values.end(), {size, -size});
  Operands<T> operands;
  for (Wide x : values)
    for (Wide y : values)
      operands.add(x, y);
  return operands;
}

/// Any bits, moderate sizes, and powers that span the whole range.
template <typename T> Operands<T> randomOperands(int count) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::mt19937_64 random(1);
  auto anyBits = [&] { return std::bit_cast<T>(static_cast<Bits>(random())); };
  auto upTo = [&](Wide size) { return std::uniform_real_distribution<Wide>(-size, size)(random); };
  Wide range = -std::log(Limits<T>::denorm_min()) + 2;
  Operands<T> operands;
  for (int i = 0; i < count; ++i) {
    T bits = anyBits(), small = upTo(6), scaled = std::ldexp(upTo(1), upTo(Limits<T>::digits));
    operands.add(bits, anyBits());
    operands.add(small, upTo(6));
    operands.add(upTo(range), std::round(small));
    for (T base : {bits, small, scaled})
      operands.add(base, upTo(range) / std::log(std::abs(base)));
  }
  return operands;
}

template <typename T> class MathTest : public testing::Test {};
using Formats = testing::Types<float, double>;
TYPED_TEST_SUITE(MathTest, Formats);

TYPED_TEST(MathTest, ErrorsAreWithinTheirBounds) {
  Operands operands = randomOperands<TypeParam>(10'000);
  for (const Function &function : kFunctions)
    expectWithin(function.ulps, function, operands);
}

TYPED_TEST(MathTest, SpecialValuesFollowCInScalarsAndOddVectors) {
  for (const Function &function : kFunctions)
    for (int lanes : {1, 3})
      expectWithin(function.ulps, function, specialOperands<TypeParam>(), {lanes});
}

TYPED_TEST(MathTest, ScalarsMixWithVectors) {
  Operands<TypeParam> fixedX, fixedY;
  for (int i = -10; i < 10; ++i) {
    fixedX.add(7.25, i / 3.0);
    fixedY.add(i / 3.0, 3);
  }
  for (const Function &function : {named("pow"), named("atan2"), named("remainder")}) {
    expectWithin(function.ulps, function, fixedX, {.xVaries = false});
    expectWithin(function.ulps, function, fixedY, {.yVaries = false});
  }
}

TYPED_TEST(MathTest, LimitsAreExact) {
  auto expectExact = [](const char *name, std::initializer_list<Wide> arguments) {
    Operands<TypeParam> operands;
    std::vector<TypeParam> expected;
    for (Wide x : arguments) {
      operands.add(x);
      expected.push_back(named(name).exact(x, 0));
    }
    EXPECT_EQ(evaluate(named(name).emit, operands), expected) << name;
  };
  for (const char *name : {"exp", "expm1", "logistic", "tanh", "erf"})
    expectExact(name, {-INFINITY, Limits<TypeParam>::lowest(), -1e4, 0, 1e4, INFINITY});
  expectExact("log", {0, 1, INFINITY});
  expectExact("log1p", {-1, 0, INFINITY});
  expectExact("cos", {0});
}

TYPED_TEST(MathTest, BoundedFunctionsStayWithinOne) {
  Operands<TypeParam> operands;
  for (int i = -100'000; i < 100'000; ++i)
    operands.add(i / 4999.0L);
  for (const char *name : {"logistic", "tanh", "erf", "sin", "cos"})
    EXPECT_TRUE(llvm::all_of(evaluate(named(name).emit, operands), [](Wide result) {
      return std::abs(result) <= 1;
    })) << name;
}

TYPED_TEST(MathTest, PowersThatTheFormatHoldsAreExact) {
  using Format = Limits<TypeParam>;
  Operands<TypeParam> operands;
  for (int n = Format::min_exponent - Format::digits; n < Format::max_exponent; ++n)
    operands.add(2, n);
  for (int base = 2; base < 1000; ++base) {
    operands.add(base * base, 0.5);
    for (int n = 0; powl(base, n) < 2 / Format::epsilon(); ++n)
      operands.add(-base, n);
  }
  expectWithin(0, named("pow"), operands);
}

TYPED_TEST(MathTest, SquaresAreRoundedLikeProducts) {
  Operands operands = randomOperands<TypeParam>(1000);
  std::ranges::fill(operands.y, 2);
  expectWithin(0.501, named("pow"), operands); // The reference is itself rounded.
}

TYPED_TEST(MathTest, SinesStayAccurateNearTheirZeros) {
  Operands<TypeParam> operands;
  for (int64_t turns = 1; turns < int64_t{1} << 60; turns += turns / 500 + 1)
    operands.add(static_cast<Wide>(turns) * std::numbers::pi_v<Wide> / 2);
  // The f32 and the f64 that are nearest to a multiple of pi/2.
  operands.add(std::ldexp(16367173.0L, 72));
  operands.add(std::ldexp(6381956970095103.0L, 797));
  for (const Function &function : {named("sin"), named("cos")})
    expectWithin(function.ulps, function, operands);
}

TYPED_TEST(MathTest, ExpOfNonPositiveIsExpDownToTheDenormals) {
  Operands<TypeParam> normal, limits;
  for (int i = 0; i < 10'000; ++i)
    normal.add(std::log(Limits<TypeParam>::min()) * i / 10'000);
  normal.add(NAN);
  Function function("expOfNonPositive", named("exp").ulps, math::expOfNonPositive, expl);
  expectWithin(function.ulps, function, normal);

  limits.x = limits.y = {0, -1e4, Limits<TypeParam>::lowest(), -INFINITY};
  EXPECT_EQ(evaluate(function.emit, limits), (std::vector<TypeParam>{1, 0, 0, 0}));
}

TYPED_TEST(MathTest, PtxCallsNoLibrary) {
  for (const Function &function : kFunctions) {
    Unit unit("math", Target::cuda(80), Device::Cuda);
    emitMap(unit, function.emit, kDType<TypeParam>, {.lanes = 2});
    std::string ptx = unit.compile({});
    EXPECT_TRUE(ptx.find("fma.rn") != ptx.npos && ptx.find(".extern") == ptx.npos) << ptx;
  }
}

} // namespace
} // namespace plait
