// How memory planning records its result.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace plait {

/// On a function: the size of its arena in bytes, as an ExprAttr. On a `plait.bind`: that of the
/// memory which it adds. See `memoryOf` in ir/LateSizes.h.
inline constexpr llvm::StringLiteral kArenaAttr = "plait.arena";

/// On a kernel or an op of the host: each result's offset in the arena, as a ShapeAttr. That of a
/// result which the function returns means nothing, since it is written to the caller's memory.
inline constexpr llvm::StringLiteral kOffsetsAttr = "plait.offsets";

/// On a control flow op: where the arena of its functions starts, as an ExprAttr.
inline constexpr llvm::StringLiteral kCalleeArenaAttr = "plait.callee_arena";

/// On a loop: the offsets of its spare buffers, as a ShapeAttr. There is one for each result, and
/// then for each sequence or for the answer of the test. That of a carried value holds every other
/// step's result, and that of a stack or sequence holds one item.
inline constexpr llvm::StringLiteral kSparesAttr = "plait.spares";
/// The offset of a spare that is not needed.
inline constexpr int64_t kNoSpare = -1;

/// A GPU's kernels count on each tensor's starting at a multiple of this.
inline constexpr int64_t kGpuTensorAlignment = 16;

} // namespace plait
