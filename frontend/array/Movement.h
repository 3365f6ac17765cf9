// Operations that rearrange elements in a way that sizes alone decide.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// One size may be -1, and is then inferred.
Array reshape(Array x, Shape shape);
/// Merges the axes from `first` up to but not including `end` into one. Neither is negative.
Array flatten(Array x, int64_t first, int64_t end);
/// Cuts an axis into several, of which one may have size -1.
Array unflatten(Array x, int64_t axis, const Shape &sizes);
Array squeeze(Array x, const Ints &axes);
/// `axes` are positions in the result.
Array expandDims(Array x, const Ints &axes);
/// Puts a vector along one axis of an array whose other sizes are 1.
Array alongAxis(Array vector, int64_t axis, int64_t rank);

/// Axis i of the result is axis `order[i]` of `x`.
Array transpose(Array x, const Ints &order);
Array swapAxes(Array x, int64_t a, int64_t b);
Array flip(Array x, const Ints &axes);
/// Moves elements toward the end of an axis, and those that leave it to its start.
Array roll(Array x, const Expr &shift, int64_t axis);

Array broadcastTo(Array x, const Shape &shape);
Arrays broadcastArrays(Arrays arrays);
/// Repeats the whole of each axis.
Array tile(Array x, const Shape &repeats);
/// Repeats each element along an axis.
Array repeat(Array x, const Expr &repeats, int64_t axis);

/// Python's `start:stop:step` along one axis: ends that lie outside it are clamped.
struct Slice {
  int64_t axis;
  Expr start, stop;
  int64_t step = 1;
};
Array slice(Array x, const std::vector<Slice> &slices);

/// `count` positions of an axis, which exist.
struct Span {
  Expr start, count;
  int64_t step = 1;
};
Span spanOf(Array x, const Slice &slice);
/// The box that has one span for each axis of `x`.
Array takeBox(Array x, const std::vector<Span> &spans);
/// `x` with that box replaced by `part`, which has the box's shape and the element type of `x`.
Array replaceBox(Array x, std::vector<Span> spans, Array part);

/// `count` elements from `start`, which are required to exist.
Array narrow(Array x, int64_t axis, const Expr &start, const Expr &count);

/// Sliding windows: each of `axes` counts the windows, and has a new last axis that runs through
/// one.
Array unfold(Array x, const Ints &axes, const Ints &window);

Array concatenate(Arrays arrays, int64_t axis);
Array stack(Arrays arrays, int64_t axis);
Arrays split(Array x, const Shape &sizes, int64_t axis);

/// How much to add before and after each axis. A negative amount removes elements.
struct Padding {
  Shape low, high;
};
enum class PadMode : uint8_t { Edge, Reflect, Symmetric, Wrap };

/// `interior` gives the number of fills between neighbors on each axis, if there are any.
Array pad(Array x, const Padding &padding, Array fill, Ints interior = {});
Array pad(Array x, const Padding &padding, PadMode mode);

} // namespace plait::array
