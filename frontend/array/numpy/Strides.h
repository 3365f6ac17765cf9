// Where NumPy would put elements in memory. Nothing is laid out that way: it only decides whether a
// reshape is a view, whose writes reach its base, or a copy.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array::numpy {

/// A shape and its strides, in elements.
using Layout = std::pair<Shape, Shape>;

/// The strides of a new array, whose axes lie in memory in the order of those of `operands`, which
/// broadcast to it. Where they have no say or disagree, the order is row-major.
Shape stridesLike(const Shape &shape, const std::vector<Layout> &operands = {});

/// The strides under which `shape` views the same elements in row-major order, if there are any.
std::optional<Shape> reshapedStrides(const Layout &layout, const Shape &shape);

} // namespace plait::array::numpy
