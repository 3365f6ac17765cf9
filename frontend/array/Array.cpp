#include "frontend/array/Array.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace plait::array {

const Expr &Array::size(int64_t axis) const { return shape()[normalizeAxis(axis, rank())]; }

std::string format_as(const Array &x) { return fmt::format("{}{}", x.dtype(), x.shape()); }

int64_t normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    throw Error("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalizeAxes(Ints axes, int64_t rank) {
  for (int64_t &axis : axes)
    axis = normalizeAxis(axis, rank);
  for (int64_t axis : axes)
    if (std::ranges::count(axes, axis) > 1)
      throw Error("axis {} is named twice", axis);
  return axes;
}

Ints axisRange(int64_t first, int64_t end) {
  Ints axes;
  for (int64_t axis = first; axis < end; ++axis)
    axes.push_back(axis);
  return axes;
}

} // namespace plait::array
