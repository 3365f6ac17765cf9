#include "frontend/array/NarrowFormats.h"

#include "frontend/array/Ops.h"

#include <limits>

namespace plait::array {
namespace {

using Kind = NarrowFormat::Kind;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kF32MantissaBits = 23, kF32Bias = 127, kF64MantissaBits = 52, kF64Bias = 1023;

Array lowBits(Array x, int64_t count) { return bitwiseAnd(x, (int64_t{1} << count) - 1); }

/// Exactly 2 to the power of an i32, within the normal range of f32.
Array powerOfTwo(Array exponent) {
  return bitcast(leftShift(exponent + kF32Bias, kF32MantissaBits), DType::F32);
}

int signBit(const NarrowFormat &format) { return 1 << (format.bits - 1); }

/// The code of the largest finite magnitude.
int largestCode(const NarrowFormat &format) {
  int reserved = format.kind == Kind::Ieee         ? 1 << format.mantissaBits
                 : format.kind == Kind::NoInfinity ? 1
                                                   : 0;
  return signBit(format) - 1 - reserved;
}

Array decodePower(Array code) {
  Array bits =
      where(equal(code, 0), 1 << (kF32MantissaBits - 1), leftShift(code, kF32MantissaBits));
  return where(equal(code, 255), kNan, bitcast(bits, DType::F32));
}

Array decodeFloat(Array code, const NarrowFormat &format) {
  Array magnitude = lowBits(code, format.bits - 1);
  Array steps = maximum(rightShift(magnitude, format.mantissaBits), 1) - 1;
  Array value = (magnitude - leftShift(steps, format.mantissaBits)) *
                powerOfTwo(steps + (1 - format.bias - format.mantissaBits));
  value = where(greater(magnitude, largestCode(format)), kNan, value);
  if (format.kind == Kind::Ieee)
    value = where(equal(magnitude, largestCode(format) + 1),
                  std::numeric_limits<double>::infinity(), value);
  if (format.kind == Kind::UnsignedZero)
    value = where(equal(code, signBit(format)), kNan, value);
  return where(greaterEqual(code, signBit(format)), -value, value);
}

// In f64, where the subnormals of f32 have exponents like any other number.
Array encodePower(Array x, const EncodeOptions &options) {
  constexpr int64_t kWhole = int64_t{1} << kF64MantissaBits, kNanCode = 255;
  int64_t carry = options.rounding == Rounding::Up     ? kWhole - 1
                  : options.rounding == Rounding::Down ? 0
                                                       : kWhole / 2;
  Array bits = bitcast(abs(astype(x, DType::F64)), DType::I64);
  Array code = rightShift(bits + carry, kF64MantissaBits) + (kF32Bias - kF64Bias);
  Array nearest = clip(code, 0, kNanCode - 1);
  return where(options.saturates ? isNan(x) : notEqual(code, nearest), kNanCode, nearest);
}

// A magnitude is a number of steps of its binade, and a carry moves on to the next by itself.
Array encodeFloat(Array x, const NarrowFormat &format, bool saturates) {
  constexpr double kBeyondAll = 0x1p20;
  int largest = largestCode(format), sign = signBit(format), lowestExponent = 1 - format.bias;
  Array size = minimum(abs(x), kBeyondAll);
  Array exponent = rightShift(bitcast(astype(size, DType::F32), DType::I32), kF32MantissaBits);
  exponent = clip(exponent - kF32Bias, lowestExponent, kF32Bias - 1);
  Array code = leftShift(exponent - lowestExponent, format.mantissaBits) +
               astype(round(size * powerOfTwo(format.mantissaBits - exponent)), DType::I32);
  code = minimum(code, saturates || format.kind == Kind::Finite ? largest : largest + 1);
  Array isNegative = less(bitcast(astype(x, DType::F32), DType::I32), 0);
  if (format.kind == Kind::UnsignedZero)
    isNegative = isNegative & notEqual(code, 0);
  bool hasSignedNan = format.kind == Kind::Ieee || format.kind == Kind::NoInfinity;
  code = where(isNan(x), hasSignedNan ? sign - 1 : sign, code);
  return where(isNegative, bitwiseOr(code, sign), code);
}

/// The last axis of `x` becomes one of fields, `count` of `bits` each from every element.
Array spreadFields(Array x, int64_t bits, int64_t count) {
  Array shifts = astype(arange(x.graph(), count) * bits, x.dtype());
  Array fields = lowBits(rightShift(expandDims(x, {-1}), shifts), bits);
  return flatten(fields, x.rank() - 1, x.rank() + 1);
}

Array joinBits(Array bits, int64_t count) {
  Array shifted = leftShift(astype(inGroups(bits, count), DType::I64), arange(bits.graph(), count));
  return sum(shifted, {-1});
}

} // namespace

Array decode(Array codes, const NarrowFormat &format) {
  if (format.isInteger())
    return codes;
  Array code = astype(codes, DType::I32);
  return format.kind == Kind::PowerOfTwo ? decodePower(code) : decodeFloat(code, format);
}

// As in ml_dtypes, a float that is out of an integer's range gives 0.
Array encode(Array x, const NarrowFormat &format, const EncodeOptions &options) {
  if (format.isInteger()) {
    if (isFloat(x.dtype()))
      x = where(greater(x, format.lowest() - 1) & less(x, format.highest() + 1), x, 0);
    Array whole = astype(x, DType::I8) - format.lowest();
    return astype(lowBits(whole, format.bits) + format.lowest(), format.storage());
  }
  x = isFloat(x.dtype()) ? widen(x) : astype(x, DType::F64);
  return astype(format.kind == Kind::PowerOfTwo ? encodePower(x, options)
                                                : encodeFloat(x, format, options.saturates),
                DType::U8);
}

Array unpackBits(Array words, int64_t bits, const Expr &count) {
  int64_t width = int64_t{8} * bytesOf(words.dtype());
  if (bits < 1 || bits > 63)
    throw Error("fields of {} bits are not possible", bits);
  words = withSize(words, -1, ceilDiv(count * bits, width));
  if (width % bits == 0)
    return narrow(width == bits ? words : spreadFields(words, bits, width / bits), -1, 0, count);
  return withSize(joinBits(narrow(spreadFields(words, 1, width), -1, 0, count * bits), bits), -1,
                  count);
}

Array packBits(Array fields, int64_t bits, DType word) {
  return astype(joinBits(spreadFields(fields, 1, bits), int64_t{8} * bytesOf(word)), word);
}

Array inGroups(Array x, int64_t size) {
  Expr groups = ceilDiv(x.size(-1), size);
  Padding padding{Shape(x.rank(), 0), Shape(x.rank(), 0)};
  padding.high.back() = groups * size - x.size(-1);
  return unflatten(pad(x, padding, scalar(x.graph(), 0, x.dtype())), -1, {groups, size});
}

} // namespace plait::array
