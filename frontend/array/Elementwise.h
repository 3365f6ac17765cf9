// Operations on each element. ir/Ops.td says what the primitives do at the edges of their range.
#pragma once

#include "frontend/array/Array.h"

#include <concepts>

namespace plait::array {

/// An array, or a number that takes the element type of the arrays it meets. A real number makes
/// integers f32. At least one operand of an operation must be an array.
struct Operand {
  Operand(Array array) : value(array) {}
  Operand(Expr size) : value(std::move(size)) {}
  Operand(std::integral auto integer) : value(Expr(integer)) {}
  Operand(double real) : value(real) {}

  std::variant<Array, Expr, double> value;
};

/// The smallest type that holds both, except that an integer never widens a float.
DType promoteTypes(DType a, DType b);

Array astype(Array x, DType dtype);
/// The same bits as another type of number of that width.
Array bitcast(Array x, DType to);
/// Converts halves to f32, for a computation whose steps would otherwise each round or overflow.
Array widen(Array x);

Array add(const Operand &a, const Operand &b);
Array subtract(const Operand &a, const Operand &b);
Array multiply(const Operand &a, const Operand &b);
/// Integers round toward zero.
Array divide(const Operand &a, const Operand &b);
/// Rounds down, so that it goes with `remainder`.
Array floorDivide(const Operand &a, const Operand &b);
/// Has the sign of `a`.
Array fmod(const Operand &a, const Operand &b);
/// Has the sign of `b`.
Array remainder(const Operand &a, const Operand &b);
Array power(const Operand &a, const Operand &b);
Array minimum(const Operand &a, const Operand &b);
Array maximum(const Operand &a, const Operand &b);
Array clip(Array x, const Operand &low, const Operand &high);
Array negative(Array x);
Array abs(Array x);
Array sign(Array x);
Array square(Array x);
Array reciprocal(Array x);

Array floor(Array x);
Array ceil(Array x);
/// Ties go to the even neighbor.
Array round(Array x);

/// These make integers f32.
Array sqrt(Array x);
Array exp(Array x);
Array expm1(Array x);
Array log(Array x);
Array log1p(Array x);
Array erf(Array x);
Array sigmoid(Array x);
Array sin(Array x);
Array cos(Array x);
Array tan(Array x);
Array arcsin(Array x);
Array arccos(Array x);
Array arctan(Array x);
Array arctan2(const Operand &y, const Operand &x);
Array sinh(Array x);
Array cosh(Array x);
Array tanh(Array x);
Array arcsinh(Array x);
Array arccosh(Array x);
Array arctanh(Array x);

/// On bools these are the logical operations.
Array bitwiseAnd(const Operand &a, const Operand &b);
Array bitwiseOr(const Operand &a, const Operand &b);
Array bitwiseXor(const Operand &a, const Operand &b);
Array bitwiseNot(Array x);
Array leftShift(const Operand &a, const Operand &b);
Array rightShift(const Operand &a, const Operand &b);

Array equal(const Operand &a, const Operand &b);
Array notEqual(const Operand &a, const Operand &b);
Array less(const Operand &a, const Operand &b);
Array lessEqual(const Operand &a, const Operand &b);
Array greater(const Operand &a, const Operand &b);
Array greaterEqual(const Operand &a, const Operand &b);
Array isNan(Array x);
Array isInf(Array x);
Array isFinite(Array x);

Array where(Array condition, const Operand &onTrue, const Operand &onFalse);

inline Array operator+(const Operand &a, const Operand &b) { return add(a, b); }
inline Array operator-(const Operand &a, const Operand &b) { return subtract(a, b); }
inline Array operator*(const Operand &a, const Operand &b) { return multiply(a, b); }
inline Array operator/(const Operand &a, const Operand &b) { return divide(a, b); }
inline Array operator-(Array x) { return negative(x); }
inline Array operator&(Array a, Array b) { return bitwiseAnd(a, b); }
inline Array operator|(Array a, Array b) { return bitwiseOr(a, b); }
inline Array operator~(Array x) { return bitwiseNot(x); }

} // namespace plait::array
