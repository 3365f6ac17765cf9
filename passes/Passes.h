// The graph passes. Each is one file, and api/Pipeline.cpp puts them in order.
#pragma once

#include "support/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// Rewrites one function. Bad input throws Error. A pass that works across calls does nothing to a
/// private function, and rewrites those from the public one that reaches them.
using PassFunction = void(mlir::func::FuncOp function, const Target &target);

/// Writes out gradients in ordinary ops. A body is done along with the function that runs it.
PassFunction differentiate;

/// Brings every result type up to date with the arguments' types and the ops' attributes.
PassFunction inferTypes;

/// Inlines decided branches, moves constants and weights into bodies, and drops what is unread.
PassFunction simplifyControl;

/// Folds constants, merges and drops movement, and applies identities that hold for every input.
PassFunction simplify;

/// Merges ops whose names, operands and attributes are all the same.
PassFunction eliminateCommonSubexpressions;

/// Finds softmax, norms, GELU and attention that a frontend wrote out in primitives.
PassFunction recognizeComposites;

/// On a CPU, computes contractions of dequantized tensors in integers.
PassFunction useIntegers;

/// Rounds the operands of f32 contractions to the target's precision.
PassFunction lowerPrecision;

/// Writes out in primitives what the target does not emit whole.
PassFunction decompose;

/// Moves permutes until they cancel, so that values stay in the order their producers wrote.
PassFunction propagateLayout;

/// Does a reduction with few, long rows in two steps, so that every thread has work.
PassFunction splitReductions;

/// Stores the operands of matrix products in the form that the target's kernels read fastest.
PassFunction packOperands;

/// Moves the work that depends only on weights into a function `@prepare`.
PassFunction hoistWeights;

/// Groups all computation into `plait.kernel` ops.
PassFunction fuse;

/// Orders kernels so that tied results and carried values can be written over the old ones, and
/// copies the tied results that cannot.
PassFunction updateInPlace;

/// Gives each kernel result a place in the arena.
PassFunction planMemory;

} // namespace plait
