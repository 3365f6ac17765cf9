#pragma once

#include "codegen/Code.h"
#include "ir/KernelPlan.h"

namespace plait {

/// A matrix in a kernel: an element of a value, in terms of a variable for each of its two axes.
struct Matrix {
  /// The last two axes of `value`, at the coordinates in `batch`.
  Matrix(Code &code, Value value, ArrayRef<Expr> batch);
  Matrix transposed() const;

  Element element;
  Expr row, column;
};

} // namespace plait
