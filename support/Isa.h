#pragma once

#include "support/Export.h"

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace PLAIT_PUBLIC plait {

/// A CPU's instruction set. Compiled files store these numbers. Of two that a machine can run, the
/// later is the faster.
enum class Isa : uint8_t { Avx2, Avx2Vnni, Avx512, Avx512Vnni, Neon };

struct IsaInfo {
  Isa isa;
  std::string_view name;
  int vectorBytes, vectorRegisters;
  int64_t l2Bytes; ///< For each core, in the smaller of today's processors.
  bool hasByteDot; ///< Whether one instruction adds four products of bytes to an i32, exactly.
};

inline constexpr std::array<IsaInfo, 5> kIsas{{
    {Isa::Avx2, "x86-64-v3", 32, 16, 512 << 10, false},
    {Isa::Avx2Vnni, "x86-64-v3-vnni", 32, 16, 512 << 10, true},
    {Isa::Avx512, "x86-64-v4", 64, 32, 1 << 20, false},
    {Isa::Avx512Vnni, "x86-64-v4-vnni", 64, 32, 1 << 20, true},
    {Isa::Neon, "aarch64", 16, 32, 512 << 10, false},
}};

constexpr const IsaInfo &infoOf(Isa isa) { return kIsas[static_cast<size_t>(isa)]; }

/// Lets fmt print an Isa.
constexpr std::string_view format_as(Isa isa) { // NOLINT(readability-identifier-naming)
  return infoOf(isa).name;
}

/// The names of what this machine lacks to run code for `isa`.
std::vector<std::string_view> missingFeatures(Isa isa);

inline bool runsHere(Isa isa) { return missingFeatures(isa).empty(); }

/// The widest instruction set that this machine has. Throws Error if it has none of them.
Isa hostIsa();

} // namespace PLAIT_PUBLIC plait
