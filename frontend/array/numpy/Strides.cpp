#include "frontend/array/numpy/Strides.h"

#include <algorithm>

namespace plait::array::numpy {
namespace {

/// The distance between neighbors on an axis, which counts from the end. 0 if there are none.
int64_t distanceOn(const Layout &layout, int64_t axis) {
  const auto &[shape, strides] = layout;
  if (-axis > std::ssize(shape) || shape.end()[axis] == 1)
    return 0;
  return std::abs(strides.end()[axis].estimate());
}

/// Whether all operands that step along both axes take shorter steps along `a`, if there are any.
std::optional<bool> liesInside(const std::vector<Layout> &operands, int64_t a, int64_t b) {
  std::optional<bool> verdict;
  for (const Layout &layout : operands)
    if (distanceOn(layout, a) != 0 && distanceOn(layout, b) != 0)
      verdict = verdict.value_or(true) && distanceOn(layout, a) < distanceOn(layout, b);
  return verdict;
}

} // namespace

Shape stridesLike(const Shape &shape, const std::vector<Layout> &operands) {
  Ints innermostFirst;
  for (int64_t axis = -1; axis >= -std::ssize(shape); --axis) {
    auto place = std::ssize(innermostFirst);
    for (int64_t i = place - 1; i >= 0; --i) {
      std::optional<bool> isInside = liesInside(operands, axis, innermostFirst[i]);
      if (isInside == false)
        break;
      place = isInside ? i : place;
    }
    innermostFirst.insert(innermostFirst.begin() + place, axis);
  }
  Shape strides = shape;
  Expr stride = 1;
  for (int64_t axis : innermostFirst) {
    strides.end()[axis] = stride;
    stride = stride * shape.end()[axis];
  }
  return strides;
}

// The old axes fall into runs that step through memory evenly, and no new axis may span two.
std::optional<Shape> reshapedStrides(const Layout &layout, const Shape &shape) {
  const auto &[oldShape, oldStrides] = layout;
  if (product(shape) == 0)
    return stridesLike(shape);
  std::vector<std::pair<Expr, Expr>> runs; // The size and stride of each, the innermost last.
  for (size_t axis = 0; axis < oldShape.size(); ++axis) {
    if (oldShape[axis] == 1)
      continue;
    if (!runs.empty() && runs.back().second == oldStrides[axis] * oldShape[axis])
      runs.back() = {runs.back().first * oldShape[axis], oldStrides[axis]};
    else
      runs.emplace_back(oldShape[axis], oldStrides[axis]);
  }
  Shape strides = shape;
  Expr covered = 1;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    strides[axis] = runs.empty() ? 1 : runs.back().second * covered;
    covered = covered * shape[axis];
    if (runs.size() > 1 && covered == runs.back().first) {
      runs.pop_back();
      covered = 1;
    }
  }
  return runs.size() > 1 ? std::nullopt : std::optional(strides);
}

} // namespace plait::array::numpy
