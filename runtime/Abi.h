// The contract between generated code and the runtime. Every field is one 8-byte word.
//
// A compiled model's host code is a shared object with two functions. `plait_plan` checks the sizes
// of one call and says how much memory it needs; `plait_main` then runs the kernels in order.
#pragma once

#include <cstdint>

namespace plait::abi {

/// How a kernel reports an index that is out of range. It clamps the index and goes on.
struct Status {
  int64_t message; ///< 0, or 1 + a position in `Executable::messages`.
  int64_t index;   ///< One of the offending indices.
  int64_t size;    ///< The size of the axis that it was for.
};

/// A CPU kernel does the units of work in [begin, end). Units cost about the same, neighbours share
/// data, and results do not depend on how they are divided among calls.
using CpuKernel = void (*)(const void *arguments, int64_t begin, int64_t end, void *scratch);

/// For a GPU model, every tensor, the arena and the status are in device memory. The arrays that
/// list them are on the host.
struct Call {
  const int64_t *sizes; ///< The values of `Executable::symbols`.
  const void *const *inputs;
  const void *const *weights;
  void *const *outputs; ///< They overlap nothing but the inputs that they are tied to.
  void *arena;          ///< Aligned to kAlignment.
  Status *status;       ///< Starts as zeros.

  void *runtime; ///< The first argument of the functions below.
  /// Runs units [0, units) on at most `threads` threads, which is at least 1, and waits for them.
  /// Each thread has a scratch area of its own, aligned to kAlignment.
  void (*parallel)(void *runtime, CpuKernel kernel, const void *arguments, int64_t units,
                   int64_t threads);
  /// Queues `Executable::kernels[kernel]` on a one-dimensional grid, which may be empty. Its
  /// parameters are the `count` words at `arguments`, in order.
  void (*launch)(void *runtime, int64_t kernel, const uint64_t *arguments, int64_t count,
                 int64_t blocks, int64_t threads, int64_t sharedBytes);
  /// Copies between tensors that do not overlap, after the kernels before it.
  void (*copy)(void *runtime, void *to, const void *from, int64_t bytes);
  /// Waits for the kernels so far. Returns kStopped if the run has failed, as `status` may say, and
  /// otherwise the bool at `condition`.
  int64_t (*decide)(void *runtime, const void *condition, const Status *status);
};

inline constexpr int64_t kStopped = -1;

/// For profilers: which call of a kernel passed these arguments to `parallel` or `launch`. Calls
/// are numbered as they are written in the program, each function before its callers.
inline int64_t siteOf(const void *arguments) { return static_cast<const int64_t *>(arguments)[-1]; }

/// The words that `plait_plan` writes. The sizes of each output's axes follow them.
enum PlanWord : uint8_t { ArenaBytes, ScratchBytes, FirstOutputSize };

/// Returns 0, or 1 + the position in `Executable::messages` of why these sizes are refused.
using PlanFunction = int64_t (*)(const int64_t *sizes, int64_t *plan);
/// Returns the same for the sizes that a branch or loop has refused, or kStopped as `decide` did.
using MainFunction = int64_t (*)(const Call *call);

inline constexpr const char *kPlanName = "plait_plan";
inline constexpr const char *kMainName = "plait_main";

inline constexpr int64_t kAlignment = 256;

} // namespace plait::abi
