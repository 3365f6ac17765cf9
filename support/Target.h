#pragma once

#include "support/DType.h"
#include "support/Export.h"
#include "support/Isa.h"

#include <string>
#include <vector>

namespace PLAIT_PUBLIC plait {

inline constexpr int64_t kCacheLine = 64;

enum class Device : uint8_t { Cpu, Cuda };

/// What a program is compiled for. Schedules follow from these numbers and from nothing else.
struct Target {
  /// This machine's CPU. Every program has host code, so the CPU's fields matter for a GPU too.
  static Target host();
  /// Any CPU with `isa`. Nothing about it depends on this machine.
  static Target cpu(Isa isa);
  /// What `--cpu` takes: "native", or names of instruction sets with commas between them.
  static Target cpu(std::string_view names);
  static Target cuda(int computeCapability, const Target &host = cpu(Isa::Avx2));

  /// The same, but on any CPU with `other`.
  Target withIsa(Isa other) const;
  /// Its CPU, at full precision, which is what prepares the weights.
  Target cpuAlone() const;

  /// Such as "x86-64-v3" or "sm_90".
  std::string describe() const;

  Device device = Device::Cpu;
  /// The type that operands of f32 contractions are rounded to: F32, F16 or BF16.
  DType precision = DType::F32;

  Isa isa = Isa::Avx2;
  /// The executable has alternatives for these. Only `compile` looks at them.
  std::vector<Isa> otherIsas;
  bool isNative = false; ///< Whether instructions are scheduled for this machine's processor.
  int vectorBytes = 32;
  int vectorRegisters = 16;
  int64_t l2Bytes = int64_t{512} << 10; ///< For each core.
  bool hasByteDot = false;              ///< See `IsaInfo`.

  int computeCapability = 0; ///< 80 for sm_80.
  int multiprocessors = 0;
};

} // namespace PLAIT_PUBLIC plait
