// NumPy's basic and advanced indexing: `x[items]` and `x[items] = value`.
#pragma once

#include "frontend/array/numpy/Types.h"

namespace plait::array::numpy {

/// Python's `start:stop:step`.
struct Range {
  std::optional<Expr> start, stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

/// An array holds integers, or is a mask of bools.
using Item = std::variant<Expr, Range, NewAxis, Ellipsis, Array>;
using Items = std::vector<Item>;

/// A mask must be known while tracing, since it decides a size.
Array subscript(Array x, const Items &items);

/// `x` after `x[items] = value`. A mask need not be known if it is the only array of the items.
Array assign(Array x, const Items &items, const Argument &value);

/// `x` after `at` of the ufunc `name`, which combines a value for each time an element is named.
Array applyAt(std::string_view name, Array x, const Items &items, const Argument &value);

/// The strides of the view `x[items]`, given those of `x`. Arrays among the items are scalars.
Shape subscriptStrides(Array x, const Shape &strides, const Items &items);

/// The positions of the elements that are not zero, as one vector for each axis. Without a `size`,
/// `x` must be known while tracing. With one, the vectors are cut to it or padded with `fill`.
Arrays nonzero(Array x, const std::optional<Expr> &size = {}, int64_t fill = 0);

} // namespace plait::array::numpy
