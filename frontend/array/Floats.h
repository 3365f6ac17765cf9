// Functions of floats that are written out in primitives. Both operands have one float type.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

Array trunc(Array x);
/// True for -0.0. No primitive reads the sign of a NaN, which counts as positive.
Array signbit(Array x);
Array copysign(Array magnitude, Array sign);
/// The neighbor of `x` on the side of `toward`.
Array nextAfter(Array x, Array toward);

Array hypot(Array a, Array b);
Array logAddExp(Array a, Array b);
/// Exact for the powers of `base` that the type holds.
Array logarithm(Array x, double base);
Array cbrt(Array x);

} // namespace plait::array
