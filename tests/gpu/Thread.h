// The contract between an emulated kernel and the emulator. A kernel is a CPU function that runs
// one GPU thread, and makes a request for each instruction that a CPU lacks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace plait::emulator {

enum class Request : uint8_t {
  Barrier,
  Shuffle,        ///< Operands: the mask. Registers: the word, in and out.
  LoadMatrices,   ///< Operands: the line, and whether to transpose. Registers: four results.
  MultiplyHalves, ///< Operands: whether they are bf16. Registers: sums, in and out; lhs; rhs.
  CopyAsync,      ///< Operands: to, from, the bytes to write, the bytes to read.
  CommitCopies,
  AwaitCopies, ///< Operands: the groups to leave pending.
  Exit,
};

struct Thread {
  /// `site` tells apart the places in a kernel that make requests.
  void (*request)(Thread *, Request, int64_t site);
  const uint64_t *parameters;
  std::byte *shared;
  int64_t id, block;
  /// Not 0 at the end, if an access was less aligned than its instruction says.
  uint64_t misalignment;
  std::array<uint64_t, 4> operands;
  std::array<uint32_t, 10> registers;
};

/// Where the operands of a multiplication start in `Thread::registers`.
inline constexpr int kLhsRegister = 4, kRhsRegister = 8;

using KernelFunction = void (*)(Thread *);

/// What a module exports beside its kernel, as the header of a PTX kernel states it.
struct Header {
  int64_t parameters, threads;
};
inline constexpr const char *kHeaderName = "header";

} // namespace plait::emulator
