#include "frontend/array/Random.h"

#include "frontend/array/Ops.h"

#include <cmath>
#include <numbers>

namespace plait::array {
namespace {

Array word(Graph &graph, uint64_t value) {
  Tensor tensor(DType::U64, {});
  tensor.as<uint64_t>()[0] = value;
  return graph.constant(tensor);
}

Array foldDown(Array x, int distance) { return bitwiseXor(x, rightShift(x, distance)); }

/// The output function of SplitMix64.
Array mix64(Array x) {
  x = foldDown(x, 30) * word(x.graph(), 0xbf58476d1ce4e5b9);
  x = foldDown(x, 27) * word(x.graph(), 0x94d049bb133111eb);
  return foldDown(x, 31);
}

/// The finalizer of MurmurHash3, in which each bit of `x` flips each of the result half the time.
Array mix32(Array x) {
  return foldDown(foldDown(foldDown(x, 16) * 0x85ebca6b, 13) * 0xc2b2ae35, 16);
}

Array lowHalf(Array x) { return astype(x, DType::U32); }
Array highHalf(Array x) { return lowHalf(rightShift(x, 32)); }

void requireFloat(DType dtype) {
  if (!isFloat(dtype))
    throw Error("random reals need a floating-point type, not {}", dtype);
}

} // namespace

Array foldKey(Array key, int64_t n) {
  if (key.dtype() != DType::U64 || key.rank() != 0)
    throw Error("a random key is a u64 scalar, not {}", key);
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return mix64(key + word(key.graph(), (static_cast<uint64_t>(n) + 1) * kGoldenRatio));
}

Array randomBits(Array key, const Shape &shape) {
  Array secret = foldKey(key, -2), position = positionsIn(key.graph(), shape);
  Array first = mix32(lowHalf(position) + lowHalf(secret));
  Array second = bitwiseXor(first, highHalf(secret));
  if (!provablyAtMost(product(shape), int64_t{1} << 32))
    second = second + highHalf(position) * 0x9e3779b9;
  // Both rounds are permutations. Without the sum, no value would ever come twice.
  return mix32(second) + first;
}

Array uniform(Array key, const Shape &shape, DType dtype) {
  requireFloat(dtype);
  auto fraction = [&](Array from, int digits, int shift) {
    // Through i32, as AVX2 converts only signed integers.
    Array bits = astype(rightShift(randomBits(from, shape), 32 - digits), DType::I32);
    return astype(bits, accumulatorOf(dtype)) * std::ldexp(1.0, -digits - shift);
  };
  if (dtype == DType::F64)
    return fraction(key, 26, 0) + fraction(foldKey(key, -3), 27, 26);
  return astype(fraction(key, dtype == DType::F32 ? 24 : dtype == DType::F16 ? 11 : 8, 0), dtype);
}

// The Box-Muller transform.
Array normal(Array key, const Shape &shape, DType dtype) {
  requireFloat(dtype);
  auto draw = [&](int64_t n) { return uniform(foldKey(key, n), shape, accumulatorOf(dtype)); };
  Array radius = sqrt(log(1 - draw(-4)) * -2);
  return astype(radius * cos(draw(-5) * (2 * std::numbers::pi)), dtype);
}

} // namespace plait::array
