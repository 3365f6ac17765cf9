#include "frontend/array/Ops.h"

#include <cmath>
#include <limits>

namespace plait::array {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Normal numbers have `digits` bits, and exponents from `1 - maxExponent` to `maxExponent`.
struct Format {
  int digits, maxExponent;

  double largest() const { return std::ldexp(2 - std::ldexp(1.0, 1 - digits), maxExponent); }
  double smallest() const { return std::ldexp(1.0, 2 - maxExponent - digits); }
};

Format formatOf(Array x) {
  switch (x.dtype()) {
  case DType::F16:
    return {11, 15};
  case DType::BF16:
    return {8, 127};
  case DType::F32:
    return {24, 127};
  default:
    return {53, 1023};
  }
}

Array numberLike(Array x, double value) { return scalar(x.graph(), value, x.dtype()); }

} // namespace

Array trunc(Array x) { return where(less(x, 0), ceil(x), floor(x)); }
Array signbit(Array x) { return less(where(equal(x, 0), reciprocal(x), x), 0); }

Array copysign(Array magnitude, Array sign) {
  return where(notEqual(signbit(magnitude), signbit(sign)), -magnitude, magnitude);
}

// A step of 1.25 rounding errors is between 0.625 and 1.25 gaps, so it rounds to the neighbor.
// Small numbers are scaled up first, so that the step itself does not underflow.
Array nextAfter(Array x, Array toward) {
  Format format = formatOf(x);
  Array wide = astype(x, DType::F64);
  Array scale = where(less(abs(wide), 1), numberLike(wide, 0x1p200), 1);
  Array scaled = wide * scale;
  Array step = maximum(abs(scaled) * std::ldexp(1.25, -format.digits), scale * format.smallest());
  Array next = astype((scaled + where(less(x, toward), step, -step)) / scale, x.dtype());
  next = where(isInf(x), format.largest(), next);
  next = where(equal(x, 0), next, copysign(next, x));
  return where(equal(x, toward) | isNan(toward), toward, next);
}

Array hypot(Array a, Array b) {
  Array x = abs(widen(a)), y = abs(widen(b)), larger = maximum(x, y);
  int exponent = formatOf(x).maxExponent;
  double limit = std::ldexp(1.0, exponent / 3), factor = std::ldexp(1.0, exponent * 3 / 4);
  Array scale = where(greater(larger, limit), 1 / factor,
                      where(less(larger, 1 / limit), factor, numberLike(x, 1)));
  Array length = sqrt(square(x * scale) + square(y * scale)) / scale;
  return astype(where(isInf(x) | isInf(y), kInfinity, length), a.dtype());
}

Array logAddExp(Array a, Array b) {
  Array x = widen(a), y = widen(b);
  // Unlike a maximum, a choice keeps every derivative right where the two are equal.
  Array isLess = less(x, y), larger = where(isLess, y, x), smaller = where(isLess, x, y);
  Array gap = where(isInf(larger) & equal(x, y), 0, smaller - larger);
  return astype(larger + log1p(exp(gap)), a.dtype());
}

Array logarithm(Array x, double base) {
  Array wide = widen(x);
  double factor = 1 / std::log(base);
  double limit = std::floor((formatOf(wide).maxExponent - 1) / std::log2(base));
  Array whole = clip(round(log(wide) * factor), -limit, limit);
  return astype(whole + log(wide / power(base, whole)) * factor, x.dtype());
}

// A step of Newton's method makes up for the rounding of 1/3.
Array cbrt(Array x) {
  Array a = abs(widen(x)), root = power(a, 1.0 / 3);
  Array refined = root + (a / square(root) - root) / 3;
  return copysign(astype(where(isFinite(refined), refined, root), x.dtype()), x);
}

} // namespace plait::array
