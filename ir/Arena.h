// How memory planning records its result.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace plait {

/// On a function: the size of its arena in bytes, as an ExprAttr.
inline constexpr llvm::StringLiteral kArenaAttr = "plait.arena";

/// On a kernel: each result's offset in the arena, as a ShapeAttr. That of a result which the
/// function returns means nothing, since it is written to the caller's memory.
inline constexpr llvm::StringLiteral kOffsetsAttr = "plait.offsets";

} // namespace plait
