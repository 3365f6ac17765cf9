// Sizes that are given as arrays, whose elements may be known while tracing or only in the run.
#pragma once

#include "frontend/array/Control.h"

namespace plait::array {

/// The elements, if they all follow from sizes and literals.
std::optional<Shape> knownSizes(Array x);
std::optional<Expr> knownSize(Array x);

/// Each element of a short array, as an i64 scalar that is known if that element is.
Arrays scalarsOf(Array x);

/// `sizeFrom` of each element.
Shape sizesFrom(Array x);

/// As `cond`, but the branches need agree only in ranks and element types. They are traced up to
/// three times.
Arrays condOfAnySizes(Array condition, const Body &onTrue, const Body &onFalse);

} // namespace plait::array
