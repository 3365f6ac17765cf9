// Host code without the compiler: `y[i] = FACTOR * table[indices[i]] + x[i]`, for a table of 4
// floats and a size `n` of at most 1000. The gathered values pass through the arena.
#include "runtime/Abi.h"

using namespace plait::abi;

namespace {

constexpr int64_t kTableSize = 4, kLargestCount = 1000;
constexpr int64_t kTooLarge = 1, kBadIndex = 2; // Positions in the messages, from 1.

void gather(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const auto &call = *static_cast<const Call *>(arguments);
  auto &element = *static_cast<volatile float *>(scratch);
  for (int64_t i = begin; i < end; ++i) {
    int64_t index = static_cast<const int64_t *>(call.inputs[0])[i];
    if (index < 0 || index >= kTableSize) {
      *call.status = {kBadIndex, index, kTableSize};
      index = 0;
    }
    element = static_cast<const float *>(call.weights[0])[index];
    static_cast<float *>(call.arena)[i] = FACTOR * element;
  }
}

void add(const void *arguments, int64_t begin, int64_t end, void *) {
  const auto &call = *static_cast<const Call *>(arguments);
  for (int64_t i = begin; i < end; ++i)
    static_cast<float *>(call.outputs[0])[i] =
        static_cast<float *>(call.arena)[i] + static_cast<const float *>(call.inputs[1])[i];
}

} // namespace

extern "C" [[gnu::visibility("default")]] int64_t plait_plan(const int64_t *sizes, int64_t *plan) {
  plan[ArenaBytes] = sizes[0] * sizeof(float);
  plan[ScratchBytes] = sizeof(float);
  plan[FirstOutputSize] = sizes[0];
  return sizes[0] > kLargestCount ? kTooLarge : 0;
}

extern "C" [[gnu::visibility("default")]] int64_t plait_main(const Call *call) {
  if (reinterpret_cast<uintptr_t>(call->arena) % kAlignment != 0)
    __builtin_trap();
  call->parallel(call->runtime, gather, call, call->sizes[0], 64);
  call->parallel(call->runtime, add, call, call->sizes[0], 2);
  return 0;
}
