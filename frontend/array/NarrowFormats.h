// Numbers of 8 bits or fewer that the IR has no type for. An array of them is an array of codes,
// one to a byte: an integer's value, or a float's bits.
#pragma once

#include "frontend/array/Resize.h"

namespace plait::array {

struct NarrowFormat {
  enum class Kind : uint8_t {
    Signed,
    Unsigned,
    Ieee,         ///< A float with infinities and NaNs.
    NoInfinity,   ///< Its largest magnitude stands for NaN.
    UnsignedZero, ///< It has no infinity, and -0 stands for NaN.
    Finite,       ///< It has neither.
    PowerOfTwo,   ///< An exponent alone. The largest stands for NaN.
  };

  bool isInteger() const { return kind == Kind::Signed || kind == Kind::Unsigned; }
  DType storage() const { return kind == Kind::Signed ? DType::I8 : DType::U8; }
  /// The range of an integer.
  int64_t lowest() const { return kind == Kind::Signed ? -(1 << (bits - 1)) : 0; }
  int64_t highest() const { return lowest() + (1 << bits) - 1; }

  std::string_view name; ///< As in ml_dtypes.
  Kind kind;
  int bits;
  int mantissaBits = 0, bias = 0;
};

inline constexpr NarrowFormat kInt2{"int2", NarrowFormat::Kind::Signed, 2},
    kUInt2{"uint2", NarrowFormat::Kind::Unsigned, 2}, kInt4{"int4", NarrowFormat::Kind::Signed, 4},
    kUInt4{"uint4", NarrowFormat::Kind::Unsigned, 4},
    kFloat4E2M1{"float4_e2m1fn", NarrowFormat::Kind::Finite, 4, 1, 1},
    kFloat8E4M3{"float8_e4m3fn", NarrowFormat::Kind::NoInfinity, 8, 3, 7},
    kFloat8E4M3UZ{"float8_e4m3fnuz", NarrowFormat::Kind::UnsignedZero, 8, 3, 8},
    kFloat8E5M2{"float8_e5m2", NarrowFormat::Kind::Ieee, 8, 2, 15},
    kFloat8E5M2UZ{"float8_e5m2fnuz", NarrowFormat::Kind::UnsignedZero, 8, 2, 16},
    kFloat8E8M0{"float8_e8m0fnu", NarrowFormat::Kind::PowerOfTwo, 8, 0, 127};

/// The values of floats as f32. The codes of integers are their values already.
Array decode(Array codes, const NarrowFormat &format);

struct EncodeOptions {
  /// Whether a float that is out of range gives the nearest that is not, or an infinity or NaN.
  bool saturates = true;
  /// For powers of two. Other floats round to the nearest, with ties to even.
  Rounding rounding = Rounding::Up;
};
/// Integers wrap around.
Array encode(Array x, const NarrowFormat &format, const EncodeOptions &options = {});

/// The first `count` fields of `bits` along the last axis of unsigned words, low bits first. They
/// have the type of the words if they fit evenly into one, and are i64 otherwise.
Array unpackBits(Array words, int64_t bits, const Expr &count);
/// The inverse, with zeros in what is left of the last word.
Array packBits(Array fields, int64_t bits, DType word);

/// The last axis in groups of `size`, with zeros in what is left of the last group.
Array inGroups(Array x, int64_t size);

} // namespace plait::array
