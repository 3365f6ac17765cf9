#pragma once

#include "support/Export.h"

#include <array>
#include <cstdint>
#include <string_view>

namespace PLAIT_PUBLIC plait {

/// An element type. Compiled files store these numbers. A bool takes one byte, which is 0 or 1.
enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

enum class DKind : uint8_t { Bool, Signed, Unsigned, Float };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  DKind kind;
  int bytes;
};

inline constexpr std::array<DTypeInfo, 13> kDTypes{{
    {DType::Bool, "bool", DKind::Bool, 1},
    {DType::I8, "i8", DKind::Signed, 1},
    {DType::I16, "i16", DKind::Signed, 2},
    {DType::I32, "i32", DKind::Signed, 4},
    {DType::I64, "i64", DKind::Signed, 8},
    {DType::U8, "u8", DKind::Unsigned, 1},
    {DType::U16, "u16", DKind::Unsigned, 2},
    {DType::U32, "u32", DKind::Unsigned, 4},
    {DType::U64, "u64", DKind::Unsigned, 8},
    {DType::F16, "f16", DKind::Float, 2},
    {DType::BF16, "bf16", DKind::Float, 2},
    {DType::F32, "f32", DKind::Float, 4},
    {DType::F64, "f64", DKind::Float, 8},
}};

constexpr const DTypeInfo &infoOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr int bytesOf(DType dtype) { return infoOf(dtype).bytes; }
constexpr bool isFloat(DType dtype) { return infoOf(dtype).kind == DKind::Float; }
constexpr bool isSigned(DType dtype) { return infoOf(dtype).kind == DKind::Signed; }
constexpr bool isUnsigned(DType dtype) { return infoOf(dtype).kind == DKind::Unsigned; }
constexpr bool isInteger(DType dtype) { return isSigned(dtype) || isUnsigned(dtype); }
constexpr bool isHalf(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }

/// The type that sums of `dtype` are kept in.
constexpr DType accumulatorOf(DType dtype) { return isHalf(dtype) ? DType::F32 : dtype; }

/// Lets fmt print a DType.
constexpr std::string_view format_as(DType dtype) { // NOLINT(readability-identifier-naming)
  return infoOf(dtype).name;
}

} // namespace PLAIT_PUBLIC plait
