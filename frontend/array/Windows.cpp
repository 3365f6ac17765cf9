#include "frontend/array/Ops.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <limits>

namespace plait::array {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Extends a list over the spatial axes to N and C, with zeros.
template <typename List> List overAllAxes(List spatial) {
  spatial.insert(spatial.begin(), 2, 0);
  return spatial;
}

Padding overAllAxes(const Padding &spatial) {
  return {overAllAxes(spatial.low), overAllAxes(spatial.high)};
}

/// The padding under which the windows that fit are those that `ceilMode` asks for.
Padding effectivePadding(const Window &window) {
  Padding padding = window.padding;
  if (window.ceilMode)
    for (int64_t axis = 0; axis < window.rank(); ++axis)
      padding.high[axis] =
          min(padding.high[axis] + window.strides[axis] - 1, window.span(axis) - 1);
  return padding;
}

Ints windowAxes(const Window &window) { return axisRange(-window.rank(), 0); }

Array zeroOf(Array x) { return scalar(x.graph(), 0, x.dtype()); }

/// The number of elements that each window of an average counts.
Operand countInWindows(Array x, Window window, bool countPadding) {
  Shape shape = x.shape();
  shape[0] = shape[1] = 1;
  Padding uncounted = effectivePadding(window);
  for (int64_t axis = 0; countPadding && axis < window.rank(); ++axis) {
    shape[axis + 2] = shape[axis + 2] + window.padding.low[axis] + window.padding.high[axis];
    uncounted.low[axis] = 0;
    uncounted.high[axis] = uncounted.high[axis] - window.padding.high[axis];
  }
  if (Shape none(window.rank(), 0); uncounted.low == none && uncounted.high == none)
    return countElements(window.sizes);
  window.padding = uncounted;
  window.ceilMode = false;
  return sumPool(full(x.graph(), shape, 1, x.dtype()), window);
}

} // namespace

Window::Window(Ints sizes)
    : sizes(std::move(sizes)), strides(rank(), 1), dilations(rank(), 1),
      padding{Shape(rank(), 0), Shape(rank(), 0)} {}

void Window::check(Array x) const {
  auto isValid = [&](const Ints &list) {
    return list.size() == sizes.size() && std::ranges::all_of(list, [](int64_t entry) {
             return entry > 0 && entry <= Expr::kLargestSize;
           });
  };
  if (x.rank() != rank() + 2 || !isValid(sizes) || !isValid(strides) || !isValid(dilations) ||
      padding.low.size() != sizes.size() || padding.high.size() != sizes.size())
    throw Error("a window {} with strides {}, dilations {} and padding {}, {} does not suit {}",
                sizes, strides, dilations, padding.low, padding.high, x);
}

Window windowOf(Array weights) {
  Ints sizes;
  for (int64_t axis = 2; axis < weights.rank(); ++axis)
    sizes.push_back(fixedSize(weights.size(axis)));
  return Window(sizes);
}

Array conv(Array x, Array weights, const Window &window, int64_t groups) {
  window.check(x);
  DType dtype = promoteTypes(x.dtype(), weights.dtype());
  if (Expr channels = weights.size(1) * groups; !provablyUnequal(x.size(1), channels))
    x = withSize(x, 1, channels);

  // The primitive takes no negative padding, so that much is cut off first.
  Padding added = effectivePadding(window), removed = added;
  for (Shape Padding::*side : {&Padding::low, &Padding::high})
    for (int64_t axis = 0; axis < window.rank(); ++axis) {
      (added.*side)[axis] = max((added.*side)[axis], 0);
      (removed.*side)[axis] = min((removed.*side)[axis], 0);
    }
  x = pad(x, overAllAxes(removed), zeroOf(x));
  return x.graph().emit("conv", {astype(x, dtype), astype(weights, dtype)},
                        {{"strides", window.strides},
                         {"dilations", window.dilations},
                         {"low", added.low},
                         {"high", added.high},
                         {"groups", groups},
                         {"dtype", dtype}});
}

Array convTranspose(Array x, Array weights, const Window &window, int64_t groups) {
  window.check(x);
  Window full(window.sizes);
  full.dilations = window.dilations;
  Ints gaps;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    x.graph().require(x.size(axis + 2) - 1, "a transposed convolution needs a nonempty input");
    full.padding.low[axis] = window.span(axis) - 1 - window.padding.low[axis];
    full.padding.high[axis] = window.span(axis) - 1 - window.padding.high[axis];
    gaps.push_back(window.strides[axis] - 1);
  }
  Array spread = pad(x, {Shape(x.rank(), 0), Shape(x.rank(), 0)}, zeroOf(x), overAllAxes(gaps));
  Array swapped = flatten(swapAxes(unflatten(weights, 0, {groups, -1}), 1, 2), 0, 2);
  Array y = conv(spread, flip(swapped, windowAxes(window)), full, groups);

  // The primitives' sizes allow for empty axes, which makes them hard to match with others.
  Shape shape = y.shape();
  for (int64_t axis = 0; axis < window.rank(); ++axis)
    shape[axis + 2] = (x.size(axis + 2) - 1) * window.strides[axis] + window.span(axis) -
                      window.padding.low[axis] - window.padding.high[axis];
  return withShape(y, shape);
}

Array slidingWindows(Array x, const Window &window, double fill) {
  window.check(x);
  Array padded = pad(x, overAllAxes(effectivePadding(window)), scalar(x.graph(), fill, x.dtype()));
  return x.graph().emit("unfold", {padded},
                        {{"axes", axisRange(2, x.rank())},
                         {"window", window.sizes},
                         {"strides", window.strides},
                         {"dilations", window.dilations}});
}

Array sumWindows(Array windows, const Shape &shape, const Window &window) {
  Graph &graph = windows.graph();
  // What lies in the padding goes to one spare element, which is index -1.
  Array targets = slidingWindows(positionsIn(graph, shape), window, -1);
  Array sums = scatter(full(graph, {product(shape) + 1}, 0, windows.dtype()), {targets},
                       reshape(windows, targets.shape()), Reduction::Add);
  return reshape(narrow(sums, 0, 0, product(shape)), shape);
}

Array maxPool(Array x, const Window &window) {
  return max(slidingWindows(x, window, -kInfinity), windowAxes(window));
}

Array maxPoolIndices(Array x, const Window &window) {
  Array values = slidingWindows(x, window, -kInfinity);
  Array positions = slidingWindows(positionsIn(x.graph(), x.shape()), window, kInfinity);
  Array found = attains(values, max(values, windowAxes(window), true));
  return min(where(found, positions, x.count()), windowAxes(window));
}

Array sumPool(Array x, const Window &window) {
  return sum(slidingWindows(x, window, 0), windowAxes(window));
}

Array averagePool(Array x, const Window &window, bool countPadding) {
  Array wide = widen(x), sums = sumPool(wide, window);
  return astype(sums / countInWindows(wide, window, countPadding), x.dtype());
}

Array normPool(Array x, const Window &window, double p) {
  return vectorNorm(slidingWindows(x, window, 0), p, windowAxes(window));
}

} // namespace plait::array
