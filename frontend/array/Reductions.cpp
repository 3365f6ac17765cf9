#include "frontend/array/Ops.h"

#include <algorithm>

namespace plait::array {
namespace {

/// Gives a `result` that has size 1 on `axes` the element type of `x` and the requested rank.
Array conclude(Array result, Array x, const Ints &axes, bool keepDims) {
  return astype(keepDims ? result : squeeze(result, axes), x.dtype());
}

/// Integers become f64, whose roots and logarithms round to the right integer.
Array toWideFloat(Array x) { return isFloat(x.dtype()) ? widen(x) : astype(x, DType::F64); }

Array findExtreme(Reduction reduction, Array x, int64_t axis, bool keepDims, Tie tie) {
  x.graph().require(x.size(axis) - 1, "an empty axis has no smallest or largest element");
  Array found = attains(x, reduce(reduction, x, {axis}, true));
  Array positions = coordinates(x.graph(), x.shape(), axis);
  return tie == Tie::First ? min(where(found, positions, x.size(axis)), {axis}, keepDims)
                           : max(where(found, positions, 0), {axis}, keepDims);
}

Array scan(Reduction reduction, double neutral, Array x, int64_t axis, ScanOptions options) {
  axis = normalizeAxis(axis, x.rank());
  Ints flipped = options.reverse ? Ints{axis} : Ints{};
  x = flip(x, flipped);
  if (options.exclusive) {
    Padding shift{Shape(x.rank(), 0), Shape(x.rank(), 0)};
    shift.low[axis] = 1;
    shift.high[axis] = -1;
    x = pad(x, shift, scalar(x.graph(), neutral, x.dtype()));
  }
  return flip(x.graph().emit("scan", {x}, {{"combiner", reduction}, {"axis", axis}}), flipped);
}

} // namespace

Array reduce(Reduction reduction, Array x, const Ints &axes, bool keepDims) {
  if (axes.empty())
    return x;
  Ints ascending = normalizeAxes(axes, x.rank());
  std::ranges::sort(ascending);
  Array result = x.graph().emit("reduce", {x}, {{"combiner", reduction}, {"axes", ascending}});
  return conclude(result, x, axes, keepDims);
}

Array sum(Array x, const Ints &axes, bool keepDims) {
  return reduce(Reduction::Add, x, axes, keepDims);
}

Array prod(Array x, const Ints &axes, bool keepDims) {
  return reduce(Reduction::Mul, x, axes, keepDims);
}

Array min(Array x, const Ints &axes, bool keepDims) {
  return reduce(Reduction::Min, x, axes, keepDims);
}

Array max(Array x, const Ints &axes, bool keepDims) {
  return reduce(Reduction::Max, x, axes, keepDims);
}

Array mean(Array x, const Ints &axes, bool keepDims) {
  Expr count = 1;
  for (int64_t axis : axes)
    count = count * x.size(axis);
  Array wide = isFloat(x.dtype()) ? widen(x) : astype(x, promoteTypes(x.dtype(), DType::I64));
  return conclude(sum(wide, axes, true) / count, x, axes, keepDims);
}

Array variance(Array x, const Ints &axes, bool keepDims) {
  Array wide = toWideFloat(x);
  return conclude(mean(square(wide - mean(wide, axes, true)), axes, true), x, axes, keepDims);
}

Array logSumExp(Array x, const Ints &axes, bool keepDims) {
  Array wide = toWideFloat(x), largest = stopGradient(max(wide, axes, true));
  Array shift = where(isFinite(largest), largest, 0);
  return conclude(log(sum(exp(wide - shift), axes, true)) + shift, x, axes, keepDims);
}

Array vectorNorm(Array x, double p, const Ints &axes, bool keepDims) {
  if (p == 1)
    return sum(abs(x), axes, keepDims);
  Array wide = toWideFloat(x);
  Array norm = p == 2 ? sqrt(sum(square(wide), axes, true))
                      : power(sum(power(abs(wide), p), axes, true), 1 / p);
  return conclude(norm, x, axes, keepDims);
}

Array attains(Array x, Array extreme) {
  return isFloat(x.dtype()) ? equal(x, extreme) | isNan(x) : equal(x, extreme);
}

Array argmin(Array x, int64_t axis, bool keepDims, Tie tie) {
  return findExtreme(Reduction::Min, x, axis, keepDims, tie);
}

Array argmax(Array x, int64_t axis, bool keepDims, Tie tie) {
  return findExtreme(Reduction::Max, x, axis, keepDims, tie);
}

Array cumsum(Array x, int64_t axis, ScanOptions options) {
  return scan(Reduction::Add, 0, x, axis, options);
}

Array cumprod(Array x, int64_t axis, ScanOptions options) {
  return scan(Reduction::Mul, 1, x, axis, options);
}

} // namespace plait::array
