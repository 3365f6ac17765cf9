#pragma once

#include "support/DType.h"
#include "support/Export.h"

#include <string>

namespace PLAIT_PUBLIC plait {

inline constexpr int64_t kCacheLine = 64;

enum class Device : uint8_t { Cpu, Cuda };

/// The x86-64 levels v3 and v4.
enum class Isa : uint8_t { Avx2, Avx512 };

/// The widest instruction set that this machine has. Throws Error if it lacks even AVX2.
Isa hostIsa();

/// What a program is compiled for. Schedules follow from these numbers and from nothing else.
struct Target {
  /// This machine's CPU. Every program has host code, so the CPU's fields matter for a GPU too.
  static Target host();
  /// A CPU with `isa` and this machine's caches.
  static Target cpu(Isa isa);
  static Target cuda(int computeCapability);

  /// Such as "avx2" or "sm_90".
  std::string describe() const;

  Device device = Device::Cpu;
  /// The type that operands of f32 contractions are rounded to: F32, F16 or BF16.
  DType precision = DType::F32;

  Isa isa = Isa::Avx2;
  int vectorBytes = 32;
  int vectorRegisters = 16;
  int64_t l2Bytes = int64_t{512} << 10; ///< For each core.

  int computeCapability = 0; ///< 80 for sm_80.
  int multiprocessors = 0;
};

} // namespace PLAIT_PUBLIC plait
