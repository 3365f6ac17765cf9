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

struct Call;

/// What an execution context does for the host code, on any device. Each returns 0 or kStopped.
struct Services {
  void *context;
  /// Is told that `sizes[symbol]` has been taken from data. It gets `bytes` more bytes, and puts
  /// their offset from the arena as many words further on as there are symbols. It also makes room
  /// for the outputs whose sizes are now known, and for that much scratch.
  int64_t (*reserve)(const Call *call, int64_t symbol, int64_t bytes, int64_t scratchBytes);
  /// Runs `Executable::callbacks[site]` on its inputs and outputs, whose sizes follow each other.
  int64_t (*callback)(const Call *call, int64_t site, void *const *tensors, const int64_t *sizes);
};

/// For a GPU model, every tensor, the arena and the status are in device memory. The arrays that
/// list them are on the host.
struct Call {
  int64_t *sizes;            ///< The values of `Executable::symbols`, and as many more words.
  const void *const *inputs; ///< The states follow them, as they do the outputs.
  const void *const *weights;
  void **outputs; ///< They overlap nothing but the inputs that they are tied to.
  void *arena;    ///< Aligned to kAlignment.
  Status *status; ///< Starts as zeros.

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
  /// Waits for the kernels so far, and copies from a tensor to the host. Returns 0, or kStopped if
  /// the run has failed, as `status` may say.
  int64_t (*read)(void *runtime, void *to, const void *from, int64_t bytes, const Status *status);

  Services services;
};

inline constexpr int64_t kStopped = -1;

/// For profilers: which call of a kernel passed these arguments to `parallel` or `launch`. Calls
/// are numbered as they are written in the program, each function before its callers.
inline int64_t siteOf(const void *arguments) { return static_cast<const int64_t *>(arguments)[-1]; }

/// The words that `plait_plan` writes. The sizes of each output's and state's axes follow them.
enum PlanWord : uint8_t { ArenaBytes, ScratchBytes, FirstOutputSize };

/// Returns 0, or 1 + the position in `Executable::messages` of why these sizes are refused.
using PlanFunction = int64_t (*)(const int64_t *sizes, int64_t *plan);
/// Returns the same for the sizes that are refused on the way, or kStopped as a function did.
using MainFunction = int64_t (*)(const Call *call);

inline constexpr const char *kPlanName = "plait_plan";
inline constexpr const char *kMainName = "plait_main";

inline constexpr int64_t kAlignment = 256;

} // namespace plait::abi
