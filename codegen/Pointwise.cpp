#include "codegen/Pointwise.h"

#include "codegen/Math.h"

#include "llvm/ADT/TypeSwitch.h"

namespace plait {
namespace {

/// The two divisions that trap, by 0 and of the lowest number by -1, divide by 1 instead.
Val safeDivisor(Val b) {
  Val traps = isSigned(b.dtype()) ? equal(b, 0) | equal(b, -1) : equal(b, 0);
  return select(traps, 1, b);
}

Val divideIntegers(Val a, Val b) {
  Val quotient = a / safeDivisor(b);
  if (isSigned(b.dtype()))
    quotient = select(equal(b, -1), -a, quotient);
  return select(equal(b, 0), 0, quotient);
}

Val integerPower(Code &code, Val base, Val exponent) {
  int lanes = std::max(base.lanes(), exponent.lanes());
  Slot power(splat(Val(1).like(base), lanes)), square(splat(base, lanes));
  Slot bits(splat(max(exponent, 0), lanes));
  code.loopWhile([&] { return any(bits.get() > 0); },
                 [&] {
                   Val isSet = equal(bits.get() & 1, 1);
                   power.set(select(isSet, power.get() * square.get(), power.get()));
                   square.set(square.get() * square.get());
                   bits.set(bits.get() >> 1);
                 });
  // Only 1 and -1 have inverses.
  Val inverse = select(equal(abs(base), 1), select(equal(exponent & 1, 1), base, 1), 0);
  return select(exponent < 0, inverse, power.get());
}

Val shift(Val a, Val amount, bool isLeft) {
  int bits = 8 * bytesOf(a.dtype());
  Val isShort = equal(amount & -bits, 0), clamped = select(isShort, amount, bits - 1);
  if (!isLeft && isSigned(a.dtype()))
    return a >> clamped;
  return select(isShort, isLeft ? a << clamped : a >> clamped, 0);
}

Val compare(Predicate predicate, Val a, Val b) {
  switch (predicate) {
  case Predicate::Eq:
    return equal(a, b);
  case Predicate::Ne:
    return ~equal(a, b);
  case Predicate::Lt:
    return a < b;
  case Predicate::Le:
    return a <= b;
  }
  llvm_unreachable("unknown predicate");
}

/// `a` and `b` are the first and last operands, and are not halves.
Val arithmetic(Code &code, Operation *op, Val a, Val b) {
  bool isReal = isFloat(a.dtype());
  return llvm::TypeSwitch<Operation *, Val>(op)
      .Case([&](NegOp) { return -a; })
      .Case([&](AbsOp) { return abs(a); })
      .Case([&](NotOp) { return ~a; })
      .Case([&](FloorOp) { return intrinsic(llvm::Intrinsic::floor, a); })
      .Case([&](CeilOp) { return intrinsic(llvm::Intrinsic::ceil, a); })
      .Case([&](RoundOp) { return intrinsic(llvm::Intrinsic::roundeven, a); })
      .Case([&](SqrtOp) { return intrinsic(llvm::Intrinsic::sqrt, a); })
      .Case([&](ExpOp) { return math::exp(code, a); })
      .Case([&](Expm1Op) { return math::expm1(code, a); })
      .Case([&](LogOp) { return math::log(code, a); })
      .Case([&](Log1pOp) { return math::log1p(code, a); })
      .Case([&](LogisticOp) { return math::logistic(code, a); })
      .Case([&](TanhOp) { return math::tanh(code, a); })
      .Case([&](ErfOp) { return math::erf(code, a); })
      .Case([&](SinOp) { return math::sin(code, a); })
      .Case([&](CosOp) { return math::cos(code, a); })
      .Case([&](AddOp) { return a + b; })
      .Case([&](SubOp) { return a - b; })
      .Case([&](MulOp) { return a * b; })
      .Case([&](DivOp) { return isReal ? a / b : divideIntegers(a, b); })
      .Case([&](RemOp) { return isReal ? math::remainder(code, a, b) : a % safeDivisor(b); })
      .Case([&](PowOp) { return isReal ? math::pow(code, a, b) : integerPower(code, a, b); })
      .Case([&](Atan2Op) { return math::atan2(code, a, b); })
      .Case([&](MinOp) { return min(a, b); })
      .Case([&](MaxOp) { return max(a, b); })
      .Case([&](AndOp) { return a & b; })
      .Case([&](OrOp) { return a | b; })
      .Case([&](XorOp) { return a ^ b; })
      .Case([&](NibbleOp) { return a << (28 - (convert(b, DType::I32) & 7) * 4) >> 28; })
      .Case([&](ShlOp) { return shift(a, b, true); })
      .Case([&](ShrOp) { return shift(a, b, false); })
      .Case([&](CompareOp comparison) { return compare(comparison.getPredicate(), a, b); });
}

} // namespace

Val emitPointwise(Code &code, Operation *op, ArrayRef<Val> operands) {
  if (isa<SelectOp>(op))
    return select(operands[0], operands[1], operands[2]);
  if (isa<BitcastOp>(op))
    return bitcast(operands[0], dtypeOf(op->getResult(0)));
  // Halves are rounded after each op, so a result does not depend on where kernels end.
  Val result = isa<CastOp, MaterializeOp>(op)
                   ? operands[0]
                   : arithmetic(code, op, widen(operands.front()), widen(operands.back()));
  return convert(result, dtypeOf(op->getResult(0)));
}

} // namespace plait
