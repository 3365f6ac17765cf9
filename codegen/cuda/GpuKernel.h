// The frame of a GPU kernel, and the emitters that fill it.
//
// Threads past the edge of a tensor must still reach barriers, and a branch would keep one load
// from overlapping the next. So they mostly do not skip their work: `clamp` has them repeat that of
// the last position, and store the same values in the same places.
#pragma once

#include "codegen/Evaluator.h"
#include "codegen/cuda/Instructions.h"

namespace plait::cuda {

/// What a block may use on every GPU since sm_80. Some consumer ones have only 99 KB.
inline constexpr int64_t kMostSharedBytes = 96 << 10;

class GpuKernel {
public:
  GpuKernel(Instructions &gpu, const Kernel &kernel, const Target &target);

  /// Gives `block` and `thread` their values. `threads` is a power of two, and at least a warp.
  void setGrid(const Expr &blocks, int threads);
  int threads() const { return blockSize; }

  /// A variable for each coordinate of `position` in a box of these extents.
  Index split(const Expr &position, ArrayRef<Expr> extents);
  /// `position`, or the last one within `extent`, which is not 0.
  Expr clamp(const Expr &position, const Expr &extent);

  Buffer shared(DType dtype, int64_t count);
  int64_t freeSharedBytes() const { return kMostSharedBytes - usedShared; }
  /// Waits until the whole block is done with its shared memory, and frees it.
  void releaseShared();

  /// Combines `value` over the threads of a warp whose ids differ only in the bits of `mask`, and
  /// gives each of them the result.
  Val combineThreads(Combiner combiner, Val value, int mask);

  Instructions &gpu;
  Code &code;
  const Target &target;
  KernelOp op;
  const KernelPlan plan;
  Evaluator evaluator;
  Expr block, thread;
  Launch launch{.threads = kWarp}; ///< Each emitter describes its schedule here.

private:
  Val shuffle(Val value, int mask);

  int blockSize = kWarp;
  int64_t usedShared = 0, mostShared = 0;
};

/// Runs `body` on [0, count), rounded up to a whole number of unrolled groups.
void loopInGroups(Code &code, const Expr &count, int64_t group, Code::LoopBody body);

/// The largest power of two, up to `most`, that provably divides `extent`.
int widestVector(const Expr &extent, int most);

/// Whether each aligned vector of `lanes` values of `variable` lies wholly on one side of
/// `condition >= 0`.
bool isUniform(const Expr &condition, const Expr &variable, int lanes);

/// Maps, reductions, scans and scatters.
void emitRows(GpuKernel &kernel);
void emitMatmul(GpuKernel &kernel, MatmulOp op);
void emitAttention(GpuKernel &kernel, AttentionOp op);

} // namespace plait::cuda
