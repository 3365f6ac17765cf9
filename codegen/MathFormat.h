// The bits of f32 and f64, and arithmetic at twice their precision, for the functions of Math.h.
#pragma once

#include "codegen/Val.h"

#include <cmath>

namespace plait::math {

struct Format {
  explicit Format(const Val &x)
      : isSingle(x.dtype() == DType::F32), real(x.dtype()), integer(pick(DType::I32, DType::I64)),
        fractionBits(pick(23, 52)), bias(pick(127, 1023)) {}

  template <typename T> T pick(T f32, T f64) const { return isSingle ? f32 : f64; }
  llvm::ArrayRef<double> table(llvm::ArrayRef<double> f32, llvm::ArrayRef<double> f64) const {
    return pick(f32, f64);
  }
  double round(long double x) const { return pick<double>(float(x), double(x)); }
  /// Adding this rounds a number to an integer, and leaves that in the low bits of the sum.
  double shifter() const { return std::ldexp(1.5, fractionBits); }

  bool isSingle;
  DType real, integer;
  int fractionBits, bias;
};

inline Val bitsOf(Val x) { return bitcast(x, Format(x).integer); }
inline Val hasSignBit(Val x) { return bitsOf(x) < 0; }
inline Val copySign(Val x, Val sign) { return intrinsic(llvm::Intrinsic::copysign, {x, sign}); }
inline Val floor(Val x) { return intrinsic(llvm::Intrinsic::floor, x); }

/// `coefficients` start with the constant term.
inline Val polynomial(Val x, llvm::ArrayRef<double> coefficients) {
  Val sum = coefficients.back();
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

/// The unevaluated sum of a number and a correction that is about as small as its last bit.
struct Pair {
  Val high, low;

  static Pair constant(const Format &format, long double x) {
    return {format.round(x), x - format.round(x)};
  }
};

inline Pair exactSum(Val a, Val b) {
  Val sum = a + b, fromB = sum - a;
  return {sum, (a - (sum - fromB)) + (b - fromB)};
}

inline Pair exactProduct(Val a, Val b) {
  Val product = a * b;
  return {product, fma(a, b, -product)};
}

inline Pair operator+(Pair a, Val b) {
  Pair sum = exactSum(a.high, b);
  return {sum.high, sum.low + a.low};
}

inline Pair operator+(Pair a, Pair b) {
  Pair sum = a + b.high;
  return {sum.high, sum.low + b.low};
}

inline Pair operator*(Pair a, Val b) {
  Pair product = exactProduct(a.high, b);
  return {product.high, fma(a.low, b, product.low)};
}

inline Pair operator*(Pair a, Pair b) {
  Pair product = a * b.high;
  return {product.high, fma(a.high, b.low, product.low)};
}

inline Pair operator/(Val a, Pair b) {
  Val quotient = a / b.high;
  return {quotient, fma(-quotient, b.low, fma(-quotient, b.high, a)) / b.high};
}

} // namespace plait::math
