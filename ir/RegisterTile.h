#pragma once

#include "ir/Expr.h"
#include "support/Target.h"

namespace plait {

/// How many elements along the depth one lane of an instruction multiplies: as many as fill it.
constexpr int groupOf(DType operands) { return isFloat(operands) ? 1 : 4 / bytesOf(operands); }

/// The block of a matrix product that a CPU keeps in vector registers while it sums along the
/// depth. The right operand is read in panels of `columns()`, which is how weights are packed.
struct RegisterTile {
  int rows, vectors, lanes;

  int columns() const { return vectors * lanes; }

  /// The tile that computes an f32 result of this size in the fewest cycles.
  static RegisterTile choose(const Target &target, const Expr &rows, const Expr &columns);
};

} // namespace plait
