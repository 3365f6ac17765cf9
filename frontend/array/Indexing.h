// Operations that pick elements by position. An index that is out of range makes the run fail.
#pragma once

#include "frontend/array/Elementwise.h"

namespace plait::array {

/// `x[:, .., i0, i1, ..]`: the indices broadcast together and index the axes from `axis` on.
Array gather(Array x, const Arrays &indices, int64_t axis = 0);
/// `x` with `updates` combined into the elements that `gather` would read.
Array scatter(Array x, const Arrays &indices, Array updates, Reduction reduction, int64_t axis = 0);

Array take(Array x, Array indices, int64_t axis);
/// Drops an axis by picking one position on it.
Array takeOne(Array x, const Expr &index, int64_t axis);

/// `indices` has the rank of `x`, and on the other axes it may be shorter.
Array takeAlongAxis(Array x, Array indices, int64_t axis);
Array putAlongAxis(Array x, Array indices, Array updates, int64_t axis, Reduction reduction);

/// Zeroes what lies above, or below, the `k`th diagonal of the last two axes.
Array tril(Array x, const Operand &k = 0);
Array triu(Array x, const Operand &k = 0);

/// The elements `x[i, i + offset]` of two axes, which give way to a new last axis.
Array diagonal(Array x, const Expr &offset = 0, int64_t axis1 = 0, int64_t axis2 = 1);
/// The matrix that has the vector `x` as that diagonal. Of any higher rank, the diagonal.
Array diag(Array x, const Expr &offset = 0, int64_t axis1 = 0, int64_t axis2 = 1);

/// The row-major positions of the first `size` elements that are not zero, and then -1s.
Array flatNonzero(Array x, const Expr &size);

/// The position that `index` means on an axis, which is required to have it.
Expr positionOf(Array x, const Expr &index, int64_t axis);

/// `x`, unless some element of `holds` is false: then tracing fails if it can tell, else the run.
Array checked(Array x, Array holds, const std::string &message);

/// Adds an axis of `depth` bools, of which the one at the index, if there is one, is true.
Array oneHot(Array indices, const Expr &depth, int64_t axis = -1);

} // namespace plait::array
