// Convolution and pooling, over arrays of [N, C, space..].
#pragma once

#include "frontend/array/Movement.h"

namespace plait::array {

/// A sliding window. Each list has one entry for each spatial axis.
struct Window {
  /// With strides and dilations of 1, and no padding.
  explicit Window(Ints sizes);

  int64_t rank() const { return std::ssize(sizes); }
  /// The distance that the window covers along an axis.
  Expr span(int64_t axis) const { return Expr(sizes[axis] - 1) * dilations[axis] + 1; }
  /// Throws Error unless the lists are valid and suit `x`.
  void check(Array x) const;

  Ints sizes, strides, dilations;
  Padding padding;
  /// Whether to keep a last window that overhangs the padding, if it starts before the padding.
  bool ceilMode = false;
};

/// The window of convolution weights.
Window windowOf(Array weights);

/// The weights are [O, C / groups, window..].
Array conv(Array x, Array weights, const Window &window, int64_t groups = 1);
/// The weights are [C, O / groups, window..]. The padding is removed from the result, so a
/// negative amount extends it.
Array convTranspose(Array x, Array weights, const Window &window, int64_t groups = 1);

/// [N, C, positions.., window..], with `fill` for the padding.
Array slidingWindows(Array x, const Window &window, double fill);

/// The inverse arrangement, which sums where windows overlap. `shape` is that of the result.
Array sumWindows(Array windows, const Shape &shape, const Window &window);

Array maxPool(Array x, const Window &window);
/// The row-major position in `x` of each window's first maximum.
Array maxPoolIndices(Array x, const Window &window);
Array sumPool(Array x, const Window &window);
Array averagePool(Array x, const Window &window, bool countPadding);
Array normPool(Array x, const Window &window, double p);

} // namespace plait::array
