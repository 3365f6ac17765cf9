// What the compiler notes on a `plait.kernel` about its own decisions, for debug/explain to read.
// No pass depends on these attributes, and they do not tell kernels apart.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace plait {

/// From fusion: a string for each operand, which says why the op that computes it is not in this
/// kernel. It is empty for an argument or a weight.
inline constexpr llvm::StringLiteral kBoundariesAttr = "plait.boundaries";
/// The reason at a branch, loop, callback or size from data, on either side of it.
inline constexpr const char *kControlReason =
    "a branch or loop runs on the host, and has its tensors in memory";

/// From code generation: the name of the code, which identical kernels share.
inline constexpr llvm::StringLiteral kCodeAttr = "plait.code";

/// From the emitter: its schedule in words, and as a ShapeAttr the units, threads and scratch bytes
/// of the launch.
inline constexpr llvm::StringLiteral kScheduleAttr = "plait.schedule", kLaunchAttr = "plait.launch";

} // namespace plait
