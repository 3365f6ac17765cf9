// Random numbers that are a function of a key and of each element's position, so that a draw is
// the same on every target and thread count. A key is a u64 scalar, and any value will do. Use each
// for one draw. They are not fit for cryptography.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// The `n`th of a family of keys that are independent of each other and of `key`.
Array foldKey(Array key, int64_t n);

/// Elements of u32.
Array randomBits(Array key, const Shape &shape);
/// Floats in [0, 1), evenly spaced as finely as the type allows near 1.
Array uniform(Array key, const Shape &shape, DType dtype);
/// Floats with mean 0 and variance 1.
Array normal(Array key, const Shape &shape, DType dtype);

} // namespace plait::array
