// Exponentials, logarithms and what is built from them.
//
// exp(x) is 2^n exp(r), where x = n ln(2) + r: for x = 10, n is 14 and r is 0.296. A polynomial
// gives exp(r), and shifting n into the exponent field gives 2^n. A logarithm goes the other way.
#include "codegen/Math.h"

#include "codegen/MathFormat.h"
#include "codegen/MathTables.h"

#include <numbers>

namespace plait::math {
namespace {

constexpr long double kLn2 = std::numbers::ln2_v<long double>;

/// Limits x so that exp(x) is between two powers of two. NaN stays NaN.
Val clampExponent(Val x, double lowest, double highest) {
  return min(max(x, lowest * kLn2), highest * kLn2);
}

/// The integer n that is nearest to `x / step`.
class Steps {
public:
  /// `offset` is added to n in the power of two that can be asked for.
  Steps(Val x, long double step, int offset = 0) : format(x) {
    double shifter = format.shifter() + format.bias + offset;
    Val shifted = fma(x, 1 / step, shifter);
    n = shifted - shifter;
    exponent = bitsOf(shifted);
    Pair negated = Pair::constant(format, -step);
    roughRest = fma(n, negated.high, x);
    stepError = negated.low;
  }

  /// `x - n*step`.
  Val rest() const { return fma(n, stepError, roughRest); }
  Pair preciseRest() const { return {roughRest, n * stepError}; }
  /// The same with `step` rounded to the format, which saves an instruction.
  Val quickRest() const { return roughRest; }

  /// 2^(n + offset). One step beyond the normal numbers it is 0 or infinity.
  Val power() const { return bitcast(exponent << format.fractionBits, format.real); }

  /// `x * 2^n` in two factors, which reach twice as far. `offset` must be the format's bias.
  Val scale(Val x) const {
    Val half = (exponent >> 1) << format.fractionBits;
    Val other = (exponent << format.fractionBits) - half;
    return x * bitcast(half, format.real) * bitcast(other, format.real);
  }

private:
  Format format;
  Val n, exponent, roughRest, stepError;
};

/// Limits x to what `Steps::scale` reaches. At the lower end its first factor is 0, so that masked
/// scores underflow without a denormal, which would cost a microcode assist.
Val clampToScale(Val x) {
  int reach = 2 * Format(x).bias - 1;
  return clampExponent(x, -reach, reach);
}

Val expNearZero(Val x) { return fma(polynomial(x, Format(x).table(kExpF32, kExpF64)), x, 1); }

/// `(exp(x) - 1 - x) / x^2`, near zero.
Val expCurvature(Val x) { return polynomial(x, Format(x).table(kExpm1F32, kExpm1F64)); }

/// Is within 1 ulp, and thus exact if the format holds the result.
Val preciseExp(Pair x) {
  Val clamped = clampToScale(x.high);
  Steps steps(clamped, kLn2, Format(clamped).bias);
  Pair rest = steps.preciseRest();
  rest = exactSum(rest.high, rest.low + select(equal(clamped, x.high), x.low, 0));
  Pair linear = rest + Val(1);
  Val curve = rest.high * fma(rest.high, expCurvature(rest.high), rest.low);
  return steps.scale(linear.high + (linear.low + curve));
}

/// `significand * 2^exponent`, with the significand between sqrt(1/2) and sqrt(2).
struct Binade {
  Val significand, exponent;
};

/// `x` is positive and finite.
Binade binadeOf(Val x) {
  Format format(x);
  Val isDenormal = x < std::ldexp(1, 1 - format.bias);
  Val bits = bitsOf(x * select(isDenormal, Val(std::ldexp(1, format.fractionBits)).like(x), 1));
  Val exponent = (bits - bitsOf(Val(std::numbers::sqrt2 / 2).like(x))) >> format.fractionBits;
  Val unscaled = convert(convert(exponent, DType::I32), format.real);
  return {bitcast(bits - (exponent << format.fractionBits), format.real),
          select(isDenormal, unscaled - format.fractionBits, unscaled)};
}

/// The terms after the first two of `2 atanh(s) = 2 s + s^3 (2/3 + ...)`.
Val atanhTail(Val squared) {
  return squared * polynomial(squared, Format(squared).table(kAtanhF32, kAtanhF64));
}

/// `log(x) + correction` for a positive, finite x. It uses log(1 + f) = 2 atanh(f / (2 + f)).
Val finiteLog(Val x, Val correction) {
  auto [significand, exponent] = binadeOf(x);
  Val f = significand - 1, s = f / (f + 2), squared = s * s;
  Val excess = s * fma(-squared, atanhTail(squared) + 2.0L / 3, f); // Since 2 s = f - s f.
  Pair ln2 = Pair::constant(Format(x), kLn2);
  return fma(exponent, ln2.high, f + fma(exponent, ln2.low, correction - excess));
}

/// The same with about ten more bits, which a power that nearly overflows needs.
Pair preciseLog(Val x) {
  Format format(x);
  auto [significand, exponent] = binadeOf(x);
  Pair s = (significand - 1) / exactSum(significand, 1), squared = s * s;
  Pair series = Pair::constant(format, 2.0L / 3) + atanhTail(squared.high + squared.low);
  return Pair::constant(format, kLn2) * exponent + s * (squared * series + Val(2));
}

/// `finite` where x is positive and finite, and log(x) elsewhere.
Val completeLog(Val x, Val finite) {
  Val special = select(x < 0, NAN, select(equal(x, 0), -INFINITY, x));
  return select((x > 0) & (x < INFINITY), finite, special);
}

/// Taking out x/4 shrinks the quotient where erf nears 1, and halves the rounding error.
Val singleErf(Val x) {
  constexpr double kSaturated = 3.92; // The formula gives exactly 1 here, and no more below.
  x = min(max(x, -kSaturated), kSaturated);
  Val squared = x * x;
  return fma(x, polynomial(squared, kErfF32) / polynomial(squared, kErfDenominatorF32), x * 0.25);
}

Val doubleErf(Code &code, Val x) {
  Val size = abs(x), squared = x * x;
  Val head = fma(size, polynomial(squared, kErfHeadF64), size);
  Val tail = fma(-expOfNonPositive(code, -squared), polynomial(1 / (size + 2), kErfTailF64), 1);
  return copySign(select(size < 1, head, tail), x);
}

} // namespace

Val exp(Code &, Val x) {
  Steps steps(clampToScale(x), kLn2, Format(x).bias);
  return steps.scale(expNearZero(steps.rest()));
}

Val expOfNonPositive(Code &, Val x) {
  Steps steps(max(x, -Format(x).bias * kLn2), kLn2);
  return expNearZero(steps.rest()) * steps.power();
}

Val expm1(Code &, Val x) {
  // Half the result is computed, since the power of two overflows before the result does.
  Format format(x);
  Steps steps(clampExponent(x, -2 * format.fractionBits, format.bias + 1.25), kLn2, -1);
  Val rest = steps.rest(), nearZero = fma(rest * rest, expCurvature(rest), rest);
  Val half = fma(steps.power(), nearZero, steps.power() - 0.5);
  return select(abs(x) < std::ldexp(1, -2 * format.fractionBits), x, half + half);
}

Val logistic(Code &, Val x) {
  // In c / (c + c exp(-x)), a small c puts off overflow until the result is below the denormals.
  Format format(x);
  int headroom = 2 * format.fractionBits;
  // Negating the step instead of x keeps LLVM from turning the clamp into a blend.
  Steps steps(clampExponent(x, -(format.bias + 1 + headroom), headroom), -kLn2, -headroom);
  double c = std::ldexp(1, -headroom);
  return c / fma(expNearZero(-steps.rest()), steps.power(), c);
}

Val tanh(Code &, Val x) {
  // With |x| = r + n ln(2)/2 and d = r coth(r), exp(2|x|) is 2^n (d + r) / (d - r). Then tanh(|x|)
  // is (g + r) / (g + d) for g = (d + r) (2^n - 1) / 2, which does not cancel near 0 or exceed 1.
  Format format(x);
  Steps steps(min(abs(x), format.fractionBits), kLn2 / 2, -1);
  Val r = steps.quickRest(), squared = r * r;
  Val d = fma(polynomial(squared, format.table(kCothF32, kCothF64)), squared, 1);
  Val sum = d + r, growth = steps.power() - 0.5;
  return copySign(fma(sum, growth, r) / fma(sum, growth, d), x);
}

Val erf(Code &code, Val x) { return Format(x).isSingle ? singleErf(x) : doubleErf(code, x); }

Val log(Code &, Val x) { return completeLog(x, finiteLog(x, -0.0)); }

Val log1p(Code &, Val x) {
  Pair sum = exactSum(x, 1);
  return select(equal(sum.high, 1), x,
                completeLog(sum.high, finiteLog(sum.high, sum.low / sum.high)));
}

Val pow(Code &, Val x, Val y) {
  Val size = abs(x);
  Pair logarithm = preciseLog(size);
  logarithm.high = completeLog(size, logarithm.high);
  Val power = select(equal(size, 1) & ~isNan(y), 1, preciseExp(logarithm * y));

  Val isWhole = equal(floor(y), y), isOdd = isWhole & (floor(y * 0.5) < y * 0.5);
  power = select(isOdd, copySign(power, x), power);
  power = select((x < 0) & (x > -INFINITY) & ~isWhole, NAN, power);
  power = select(equal(x, 1) | equal(y, 0), 1, power);
  return select(equal(y, 2), x * x, power);
}

Val remainder(Code &code, Val x, Val y) {
  // Long division, by multiples of y so large that each quotient is an integer that the format
  // holds. It may be one too high, and either way what is left is exact.
  Format format(x);
  Val divisor = abs(y), significand = binadeOf(divisor).significand;
  Slot rest(select((abs(x) < INFINITY) & (divisor > 0), abs(x), NAN));
  code.loopWhile([&] { return any(rest.get() >= divisor); },
                 [&] {
                   Val left = rest.get();
                   Val leadingBit =
                       bitcast(bitsOf(left) & bitsOf(Val(INFINITY).like(x)), x.dtype());
                   Val unit = leadingBit * std::ldexp(1, 1 - format.fractionBits);
                   Val multiple = max(significand * unit, divisor);
                   Val next = fma(-floor(left / multiple), multiple, left);
                   rest.set(select(left >= divisor, select(next < 0, next + multiple, next), left));
                 });
  return copySign(rest.get(), x);
}

} // namespace plait::math
