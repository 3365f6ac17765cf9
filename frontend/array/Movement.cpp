#include "frontend/array/Ops.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <numeric>

namespace plait::array {
namespace {

std::vector<Span> wholeOf(Array x) {
  std::vector<Span> spans;
  for (const Expr &size : x.shape())
    spans.push_back({0, size});
  return spans;
}

/// The number of positions from the first of a span to its last.
Expr extentOf(const Span &span) { return max((span.count - 1) * std::abs(span.step) + 1, 0); }

/// Replaces a -1 in `shape` so that it has `count` elements, and requires that it does.
Shape fitShape(Array x, Shape shape, const Expr &count) {
  Graph &graph = x.graph();
  if (product(shape) == count && std::ranges::all_of(shape, std::bind_front(provablyAtMost, 0)))
    return shape;
  std::string message = fmt::format("cannot reshape {} to {}", x, shape);
  if (auto inferred = std::ranges::find(shape, Expr(-1)); inferred != shape.end()) {
    *inferred = 1;
    Expr others = product(shape);
    if (provablyAtMost(others, 0))
      throw Error("{}", message);
    *inferred = floorDiv(count, others);
  }
  for (const Expr &size : shape)
    graph.require(size, message);
  requireEqual(graph, product(shape), count, message);
  return shape;
}

/// `shape` with the axes from `first` up to `end` replaced by `sizes`.
Shape spliced(Shape shape, int64_t first, int64_t end, const Shape &sizes) {
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + end), sizes.begin(), sizes.end());
  return shape;
}

/// Gives `x` a new axis of size `repeats` at `position`, and merges it with the old `axis`.
Array repeatAt(Array x, const Expr &repeats, int64_t axis, int64_t position) {
  if (repeats == 1)
    return x;
  Shape shape = spliced(x.shape(), position, position, {repeats});
  return flatten(broadcastTo(expandDims(x, {position}), shape), axis, axis + 2);
}

Padding positivePart(Array x, Padding padding) {
  for (Shape *side : {&padding.low, &padding.high}) {
    if (std::ssize(*side) != x.rank())
      throw Error("{} amounts of padding do not suit {}", side->size(), x);
    for (Expr &amount : *side)
      amount = max(amount, 0);
  }
  return padding;
}

/// Applies the negative amounts of `padding`.
Array crop(Array x, const Padding &padding) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Expr low = max(-padding.low[axis], 0), high = max(-padding.high[axis], 0);
    x = narrow(x, axis, low, x.size(axis) - low - high);
  }
  return x;
}

/// The element of an axis that stands for each of `positions`, which may lie outside it.
Array foldPositions(Array positions, const Expr &size, PadMode mode) {
  if (mode == PadMode::Edge)
    return clip(positions, 0, size - 1);
  if (mode == PadMode::Wrap)
    return remainder(positions, size);
  if (mode == PadMode::Symmetric) {
    Array phase = remainder(positions, 2 * size);
    return minimum(phase, 2 * size - 1 - phase);
  }
  Expr period = max(2 * size - 2, 1);
  Array phase = remainder(positions, period);
  return minimum(phase, period - phase);
}

} // namespace

Array reshape(Array x, Shape shape) {
  shape = fitShape(x, std::move(shape), x.count());
  return shape == x.shape() ? x : x.graph().emit("reshape", {x}, {{"shape", shape}});
}

Array flatten(Array x, int64_t first, int64_t end) {
  if (first < 0 || first > end || end > x.rank())
    throw Error("cannot merge the axes {} to {} of {}", first, end - 1, x);
  Expr size = product(std::span(x.shape()).subspan(first, end - first));
  return reshape(x, spliced(x.shape(), first, end, {size}));
}

Array unflatten(Array x, int64_t axis, const Shape &sizes) {
  axis = normalizeAxis(axis, x.rank());
  return reshape(x, spliced(x.shape(), axis, axis + 1, fitShape(x, sizes, x.size(axis))));
}

Array squeeze(Array x, const Ints &axes) {
  Ints dropped = normalizeAxes(axes, x.rank());
  Shape ones = x.shape(), kept;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (std::ranges::count(dropped, axis))
      ones[axis] = 1;
    else
      kept.push_back(x.size(axis));
  return reshape(withShape(x, ones), kept);
}

Array expandDims(Array x, const Ints &axes) {
  Ints added = normalizeAxes(axes, x.rank() + std::ssize(axes));
  std::ranges::sort(added);
  Shape shape = x.shape();
  for (int64_t axis : added)
    shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Array alongAxis(Array vector, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[normalizeAxis(axis, rank)] = vector.count();
  return reshape(vector, shape);
}

Array transpose(Array x, const Ints &order) {
  Ints axes = normalizeAxes(order, x.rank());
  return axes == axisRange(0, x.rank()) ? x : x.graph().emit("permute", {x}, {{"order", axes}});
}

Array swapAxes(Array x, int64_t a, int64_t b) {
  Ints order = axisRange(0, x.rank());
  std::swap(order[normalizeAxis(a, x.rank())], order[normalizeAxis(b, x.rank())]);
  return transpose(x, order);
}

Array flip(Array x, const Ints &axes) {
  std::vector<Span> spans = wholeOf(x);
  for (int64_t axis : normalizeAxes(axes, x.rank()))
    spans[axis] = {x.size(axis) - 1, x.size(axis), -1};
  return takeBox(x, spans);
}

Array roll(Array x, const Expr &shift, int64_t axis) {
  const Expr &size = x.size(axis);
  if (!size.constant() || !shift.constant())
    return take(x, remainder(arange(x.graph(), size) - shift, size), axis);
  Expr cut = size == 0 ? 0 : mod(-shift, size);
  return concatenate({narrow(x, axis, cut, size - cut), narrow(x, axis, 0, cut)}, axis);
}

Array broadcastTo(Array x, const Shape &shape) {
  if (x.shape() == shape)
    return x;
  int64_t added = std::ssize(shape) - x.rank();
  if (added < 0)
    throw Error("cannot broadcast {} to {}", x, shape);
  for (const Expr &size : shape)
    requireAtMost(x.graph(), 0, size);
  if (x.rank() > 0) {
    Shape sizes = x.shape();
    for (int64_t axis = 0; axis < x.rank(); ++axis)
      if (sizes[axis] != 1)
        sizes[axis] = shape[added + axis];
    x = expandDims(withShape(x, sizes), axisRange(0, added));
  }
  return x.shape() == shape ? x : x.graph().emit("broadcast", {x}, {{"shape", shape}});
}

Arrays broadcastArrays(Arrays arrays) {
  Shape shape;
  for (Array x : arrays)
    shape = broadcastShapes(x.graph(), shape, x.shape());
  for (Array &x : arrays)
    x = broadcastTo(x, shape);
  return arrays;
}

Array tile(Array x, const Shape &repeats) {
  if (std::ssize(repeats) != x.rank())
    throw Error("cannot tile {} by {}", x, repeats);
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    x = repeatAt(x, repeats[axis], axis, axis);
  return x;
}

Array repeat(Array x, const Expr &repeats, int64_t axis) {
  axis = normalizeAxis(axis, x.rank());
  return repeatAt(x, repeats, axis, axis + 1);
}

Array slice(Array x, const std::vector<Slice> &slices) {
  Ints axes;
  for (const Slice &range : slices)
    axes.push_back(range.axis);
  axes = normalizeAxes(axes, x.rank());

  std::vector<Span> spans = wholeOf(x);
  for (size_t i = 0; i < slices.size(); ++i)
    spans[axes[i]] = spanOf(x, slices[i]);
  return takeBox(x, spans);
}

Span spanOf(Array x, const Slice &slice) {
  const Expr &size = x.size(slice.axis);
  int64_t step = std::clamp(slice.step, -Expr::kLargestSize, Expr::kLargestSize);
  if (step == 0)
    throw Error("the step of a slice cannot be 0");
  auto position = [&](const Expr &index) {
    Expr first = step > 0 ? 0 : -1;
    return simplifyForNonEmpty(x.graph(), min(max(wrapIndex(index, size), first), first + size));
  };
  Expr start = position(slice.start), stop = position(slice.stop);
  Expr count = max(ceilDiv(step > 0 ? stop - start : start - stop, std::abs(step)), 0);
  return {start, simplifyForNonEmpty(x.graph(), count), step};
}

Array takeBox(Array x, const std::vector<Span> &spans) {
  Shape starts, shape;
  Ints steps;
  for (const Span &span : spans) {
    starts.push_back(span.start);
    shape.push_back(span.count);
    steps.push_back(span.step);
  }
  if (shape == x.shape() && starts == Shape(x.rank(), 0) && steps == Ints(x.rank(), 1))
    return x;
  return x.graph().emit("slice", {x}, {{"starts", starts}, {"shape", shape}, {"steps", steps}});
}

Array replaceBox(Array x, std::vector<Span> spans, Array part) {
  if (part.count() == 0)
    return x;
  Padding padding;
  Ints gaps, reversed;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Span &span = spans[axis];
    if (span.count == 1)
      span.step = 1;
    if (span.step < 0)
      reversed.push_back(axis);
    padding.low.push_back(span.step < 0 ? span.start + 1 - extentOf(span) : span.start);
    padding.high.push_back(x.size(axis) - padding.low.back() - extentOf(span));
    gaps.push_back(std::abs(span.step) - 1);
  }
  auto spread = [&](Array values) {
    Array zero = scalar(x.graph(), 0, values.dtype());
    return withShape(pad(values, padding, zero, gaps), x.shape());
  };
  Array placed = spread(flip(part, reversed));
  if (part.shape() == x.shape())
    return placed;
  return where(spread(full(x.graph(), part.shape(), 1, DType::Bool)), placed, x);
}

Array narrow(Array x, int64_t axis, const Expr &start, const Expr &count) {
  requireAtMost(x.graph(), 0, start);
  requireAtMost(x.graph(), 0, count);
  requireAtMost(x.graph(), start + count, x.size(axis));
  std::vector<Span> spans = wholeOf(x);
  spans[normalizeAxis(axis, x.rank())] = {start, count};
  return takeBox(x, spans);
}

Array unfold(Array x, const Ints &axes, const Ints &window) {
  if (axes.size() != window.size())
    throw Error("a window {} does not suit the axes {}", window, axes);
  Ints ones(axes.size(), 1), unfolded = normalizeAxes(axes, x.rank());
  for (size_t i = 0; i < axes.size(); ++i)
    x.graph().require(x.size(axes[i]) - window[i], fmt::format("{} has no window {}", x, window));
  return x.graph().emit(
      "unfold", {x},
      {{"axes", unfolded}, {"window", window}, {"strides", ones}, {"dilations", ones}});
}

Array concatenate(Arrays arrays, int64_t axis) {
  if (arrays.empty())
    throw Error("there is nothing to concatenate");
  Array first = arrays[0];
  axis = normalizeAxis(axis, first.rank());
  Shape shape = first.shape();
  DType dtype = first.dtype();
  for (Array x : arrays) {
    if (x.rank() != first.rank())
      throw Error("cannot concatenate {} and {}", first, x);
    dtype = promoteTypes(dtype, x.dtype());
    for (int64_t other = 0; other < x.rank(); ++other)
      if (other != axis)
        shape[other] = unify(x.graph(), shape[other], x.size(other));
  }
  for (Array &x : arrays) {
    shape[axis] = x.size(axis);
    x = astype(withShape(x, shape), dtype);
  }
  first = arrays[0];
  std::erase_if(arrays, [&](Array x) { return x.size(axis) == 0; });
  if (arrays.size() < 2)
    return arrays.empty() ? first : arrays[0];
  return first.graph().emit("concat", arrays, {{"axis", axis}});
}

Array stack(Arrays arrays, int64_t axis) {
  for (Array &x : arrays)
    x = expandDims(x, {axis});
  return concatenate(arrays, axis);
}

Arrays split(Array x, const Shape &sizes, int64_t axis) {
  axis = normalizeAxis(axis, x.rank());
  std::string message = fmt::format("cannot split axis {} of {} into {}", axis, x, sizes);
  for (const Expr &size : sizes)
    x.graph().require(size, message);
  requireEqual(x.graph(), std::accumulate(sizes.begin(), sizes.end(), Expr(0)), x.size(axis),
               message);
  return x.graph().emitMany("split", {x}, {{"axis", axis}, {"sizes", sizes}});
}

Array pad(Array x, const Padding &padding, Array fill, Ints interior) {
  auto [low, high] = positivePart(x, padding);
  interior.resize(x.rank());
  if (Shape none(x.rank(), 0); low != none || high != none || interior != Ints(x.rank(), 0))
    x = x.graph().emit("pad", {x, astype(reshape(fill, {}), x.dtype())},
                       {{"low", low}, {"high", high}, {"interior", interior}});
  return crop(x, padding);
}

Array pad(Array x, const Padding &padding, PadMode mode) {
  auto [low, high] = positivePart(x, padding);
  x = crop(x, padding);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] == 0 && high[axis] == 0)
      continue;
    Expr size = x.size(axis);
    x.graph().require(size - 1, "an empty axis has no elements to pad with");
    Array positions = arange(x.graph(), low[axis] + size + high[axis]) - low[axis];
    x = take(x, foldPositions(positions, size, mode), axis);
  }
  return x;
}

} // namespace plait::array
