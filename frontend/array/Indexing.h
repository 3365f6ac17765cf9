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

/// Adds an axis of `depth` bools, of which the one at the index, if there is one, is true.
Array oneHot(Array indices, const Expr &depth, int64_t axis = -1);

} // namespace plait::array
