// The trigonometric functions.
#include "codegen/Math.h"

#include "codegen/MathFormat.h"
#include "codegen/MathTables.h"

#include <numbers>

namespace plait::math {
namespace {

constexpr long double kPi = std::numbers::pi_v<long double>;

/// `quarterTurns * pi/2 + rest`, give or take whole turns. The rest is at most about pi/4.
struct Angle {
  Val quarterTurns, rest;
};

Val nearestInteger(Val x) { return intrinsic(llvm::Intrinsic::roundeven, x); }

Buffer digitsOfTwoOverPi(llvm::Module &module) {
  constexpr llvm::StringLiteral kName = "two_over_pi";
  llvm::GlobalVariable *global = module.getNamedGlobal(kName);
  if (!global) {
    llvm::Constant *digits = llvm::ConstantDataArray::get(module.getContext(), kTwoOverPi);
    global = new llvm::GlobalVariable(module, digits->getType(), /*isConstant=*/true,
                                      llvm::GlobalValue::PrivateLinkage, digits, kName);
  }
  return {.pointer = global, .dtype = DType::F64, .isConstant = true};
}

/// Multiplies x by 2/pi exactly, a digit at a time, and drops the whole turns from each product.
Angle reduceHuge(Code &code, Val x) {
  // No f64 is nearer than 2^-62 to a multiple of pi/2, and the rest needs 53 bits from there on.
  constexpr int kBitsAfterPoint = 128;
  Format format(x);
  Buffer digits = digitsOfTwoOverPi(code.module());
  Val wide = convert(x, DType::F64), zero = splat(Val(0).like(wide), x.lanes());
  Slot scaled(wide), quarterTurns(zero), high(zero), low(zero);
  code.loop(llvm::divideCeil(format.bias + kBitsAfterPoint, kDigitBits), [&](const Expr &i) {
    scaled.set(scaled.get() * std::ldexp(1, -kDigitBits));
    Pair product = exactProduct(scaled.get(), code.load(digits, i));
    for (Val part : {product.high, product.low}) {
      Pair sum = Pair{high.get(), low.get()} + fma(nearestInteger(part * 0.25), -4, part);
      Val whole = nearestInteger(sum.high);
      sum = exactSum(sum.high - whole, sum.low);
      quarterTurns.set(quarterTurns.get() + whole);
      high.set(sum.high);
      low.set(sum.low);
    }
  });
  Pair rest = Pair{high.get(), low.get()} * Pair::constant(Format(wide), kPi / 2);
  return {convert(quarterTurns.get(), format.real), convert(rest.high + rest.low, format.real)};
}

Angle reduce(Code &code, Val x) {
  Format format(x);
  Val turns = nearestInteger(x * (2 / kPi)), near = x;
  for (double part : format.table(kHalfPiF32, kHalfPiF64))
    near = fma(turns, -part, near);

  // Further out, the rounding of x * 2/pi would push the rest beyond the polynomials' range.
  Val isHuge = abs(x) > std::ldexp(1, format.fractionBits - 7);
  Slot quarterTurns(turns), rest(near);
  code.when(any(isHuge), [&] {
    Angle huge = reduceHuge(code, x);
    quarterTurns.set(select(isHuge, huge.quarterTurns, turns));
    rest.set(select(isHuge, huge.rest, near));
  });
  return {quarterTurns.get(), rest.get()};
}

/// sin(x + quarterTurns * pi/2).
Val shiftedSin(Code &code, Val x, int quarterTurns) {
  Format format(x);
  auto [turns, r] = reduce(code, x);
  Val squared = r * r, quadrant = bitsOf(turns + (format.shifter() + quarterTurns));
  Val sine = fma(r * squared, polynomial(squared, format.table(kSinF32, kSinF64)), r);
  Val cosine = fma(squared, polynomial(squared, format.table(kCosF32, kCosF64)), 1);
  Val result = select(equal(quadrant & 1, 0), sine, cosine);
  return select(equal(quadrant & 2, 0), result, -result);
}

} // namespace

Val sin(Code &code, Val x) { return select(equal(x, 0), x, shiftedSin(code, x, 0)); }
Val cos(Code &code, Val x) { return shiftedSin(code, x, 1); }

Val atan2(Code &, Val y, Val x) {
  Format format(x);
  Val rise = abs(y), run = abs(x), isSteep = rise > run;
  Val slope = select(isSteep, run, rise) / select(isSteep, rise, run);
  slope = select(equal(rise, run), convert(rise > 0, format.real), slope); // 0/0 and inf/inf.
  Val squared = slope * slope;
  Val angle = fma(slope * squared, polynomial(squared, format.table(kAtanF32, kAtanF64)), slope);

  auto subtractFrom = [&](long double whole) {
    Pair minuend = Pair::constant(format, whole);
    return minuend.high - (angle - minuend.low);
  };
  angle = select(isSteep, subtractFrom(kPi / 2), angle);
  return copySign(select(hasSignBit(x), subtractFrom(kPi), angle), y);
}

} // namespace plait::math
