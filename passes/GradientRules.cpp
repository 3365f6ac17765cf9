// The gradient of each op. `x` is an operand, `y` the result and `g` its cotangent.
#include "passes/Decompose.h"
#include "passes/Gradient.h"

#include <cmath>
#include <numbers>

namespace plait::differentiation {
namespace {

constexpr double kTwoOverRootPi = 2 * std::numbers::inv_sqrtpi;

Formula exp(Formula x) { return x.apply<ExpOp>(); }

Cotangents backAbs(const Step &s) {
  Formula zero = s.x().filled(0);
  return {s.x().less(zero).select(-s.g(), s.g().where(zero.less(s.x()), 0))};
}

Cotangents backDiv(const Step &s) {
  Formula scaled = s.g() / s.x(1);
  return {scaled, -scaled * s.y()};
}

/// Only the scales have one: the sum over each block.
Cotangents backDequantize(const Step &s) {
  Formula ones = s.x(1).filled(1, accumulatorOf(s.y().dtype()));
  Formula terms =
      s.x().apply<DequantizeOp>(ones, s.x(2), cast<DequantizeOp>(s.op).getBits()) * s.g().widened();
  Shape split;
  std::vector<int64_t> within;
  for (auto [count, size] : llvm::zip(ones.shape(), terms.shape())) {
    llvm::append_values(split, count, count == size ? 1 : floorDiv(size, count));
    within.push_back(std::ssize(split) - 1);
  }
  return {Value(), terms.reshape(split).sum(within)};
}

Cotangents backRem(const Step &s) {
  return {s.g(), s.g() * ((s.y() - s.x(0)) / s.x(1)).apply<RoundOp>()};
}

Cotangents backAtan2(const Step &s) {
  Formula a = s.x(0).widened(), b = s.x(1).widened();
  Formula scaled = s.g().widened() / (a * a + b * b);
  return {scaled * b, -scaled * a};
}

Cotangents backPow(const Step &s) {
  Formula base = s.x(0), exponent = s.x(1), one = base.filled(1);
  Formula isZero = base.equals(base.filled(0));
  Formula isZeroToZero = isZero.apply<AndOp>(exponent.equals(base.filled(0)));
  return {s.g() * (exponent * base.apply<PowOp>(isZeroToZero.select(one, exponent - one))),
          s.g() * s.y() * isZero.select(one, base).apply<LogOp>()};
}

Cotangents backMinOrMax(const Step &s) {
  Formula share = s.x(0).equals(s.x(1)).select(s.g() * 0.5, s.g());
  return {share.where(s.x(0).equals(s.y()), 0), share.where(s.x(1).equals(s.y()), 0)};
}

Cotangents backSelect(const Step &s) {
  return {{}, s.g().where(s.x(), 0), s.x().select(s.g().filled(0), s.g())};
}

Cotangents backGelu(const Step &s) {
  Formula x = s.x().widened(), g = s.g().widened();
  if (!cast<GeluOp>(s.op).getApproximate()) {
    Formula density = exp(x * x * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    return {g * (((x * (1 / std::numbers::sqrt2)).apply<ErfOp>() + 1) * 0.5 + x * density)};
  }
  Formula gate = geluGate(x), slope = x * x * (3 * kGeluSlope * kGeluCubic) + kGeluSlope;
  return {g * (gate + gate * (-gate + 1) * x * slope)};
}

Cotangents identity(const Step &s) { return {s.g()}; }
Cotangents nothing(const Step &) { return {}; }

template <typename Op> std::pair<llvm::StringRef, Rule *> on(Rule *rule) {
  return {Op::getOperationName(), rule};
}

/// The rule of an op with one operand, as a formula.
template <typename Op, typename Function> auto unary(Function) {
  return on<Op>([](const Step &s) -> Cotangents { return {Function()(s.g(), s.x(), s.y())}; });
}

} // namespace

Rule *findRule(llvm::StringRef opName) {
  using F = Formula;
  static const llvm::StringMap<Rule *> kRules = {
      unary<NegOp>([](F g, F, F) { return -g; }),
      unary<SqrtOp>([](F g, F, F y) { return g * 0.5 / y; }),
      unary<ExpOp>([](F g, F, F y) { return g * y; }),
      unary<Expm1Op>([](F g, F x, F) { return g * exp(x); }),
      unary<LogOp>([](F g, F x, F) { return g / x; }),
      unary<Log1pOp>([](F g, F x, F) { return g / (x + 1); }),
      unary<LogisticOp>([](F g, F, F y) { return g * (y * (-y + 1)); }),
      unary<TanhOp>([](F g, F, F y) { return g * ((-y + 1) * (y + 1)); }),
      unary<ErfOp>([](F g, F x, F) { return g * (exp(-x * x) * kTwoOverRootPi); }),
      unary<SinOp>([](F g, F x, F) { return g * x.apply<CosOp>(); }),
      unary<CosOp>([](F g, F x, F) { return -g * x.apply<SinOp>(); }),
      on<AbsOp>(backAbs),
      on<GeluOp>(backGelu),
      on<FloorOp>(nothing),
      on<CeilOp>(nothing),
      on<RoundOp>(nothing),

      on<AddOp>([](const Step &s) { return Cotangents{s.g(), s.g()}; }),
      on<SubOp>([](const Step &s) { return Cotangents{s.g(), -s.g()}; }),
      on<MulOp>([](const Step &s) { return Cotangents{s.g() * s.x(1), s.g() * s.x(0)}; }),
      on<DivOp>(backDiv),
      on<RemOp>(backRem),
      on<PowOp>(backPow),
      on<Atan2Op>(backAtan2),
      on<MinOp>(backMinOrMax),
      on<MaxOp>(backMinOrMax),
      on<SelectOp>(backSelect),
      on<CastOp>(identity),

      on<ReshapeOp>(identity),
      on<PermuteOp>(backPermute),
      on<BroadcastOp>(backBroadcast),
      on<SliceOp>(backSlice),
      on<PadOp>(backPad),
      on<UnfoldOp>(backUnfold),
      on<ConcatOp>(backConcat),
      on<SplitOp>(backSplit),
      on<GatherOp>(backGather),

      on<ReduceOp>(backReduce),
      on<ScanOp>(backScan),
      on<ScatterOp>(backScatter),

      on<MatmulOp>(backMatmul),
      on<ConvOp>(backConv),
      on<AttentionOp>(backAttention),
      on<SoftmaxOp>(backSoftmax),
      on<NormOp>(backNorm),
      on<DequantizeOp>(backDequantize),

      on<IfOp>(backIf),
      on<LoopOp>(backLoop),
      on<WhileOp>(backWhile),

      on<WatchOp>(identity),
      on<StopGradientOp>(nothing),
      on<MaterializeOp>(identity),
  };
  return kRules.lookup(opName);
}

} // namespace plait::differentiation
