// In a resizing, positions and weights are vectors in the graph, so sizes may be symbolic. They are
// f64, and each quotient is taken last, so that a position midway between elements is exactly that.
#include "frontend/array/Ops.h"

#include <algorithm>
#include <cmath>

namespace plait::array {
namespace {

/// Where each element of the new axis lies on the old one, which has `oldSize` elements.
Array sourcePositions(Graph &graph, const Expr &oldSize, const ResizedAxis &target,
                      Alignment alignment) {
  auto real = [&](const Expr &size) { return astype(sizeScalar(graph, size), DType::F64); };
  Array i = astype(arange(graph, target.size), DType::F64), length = real(oldSize);
  Array newLength = real(target.size);
  auto unscale = [&](Array x) { return target.scale ? x / *target.scale : x * length / newLength; };
  auto spread = [&](Array extent, const Operand &ifSingle) {
    return where(greater(newLength, 1), i * extent / (newLength - 1), ifSingle);
  };
  switch (alignment) {
  case Alignment::Centers:
    return unscale(i + 0.5) - 0.5;
  case Alignment::CentersOrFirst:
    return where(greater(newLength, 1), unscale(i + 0.5) - 0.5, 0);
  case Alignment::CentersSymmetric:
    return (length - unscale(newLength)) / 2 + unscale(i + 0.5) - 0.5;
  case Alignment::ShiftedCenters:
    return unscale(i + 0.5);
  case Alignment::Origins:
    return unscale(i);
  case Alignment::Corners:
    return spread(length - 1, 0);
  case Alignment::Region:
    auto [start, end] = target.region;
    Array extent = (length - 1) * (end - start);
    return (length - 1) * start + spread(extent, extent / 2);
  }
  __builtin_unreachable();
}

Array nearest(Array positions, Rounding rounding) {
  if (rounding == Rounding::HalfDown || rounding == Rounding::Up)
    return ceil(rounding == Rounding::Up ? positions : positions - 0.5);
  return floor(rounding == Rounding::Down ? positions : positions + 0.5);
}

Array takeClamped(Array x, Array positions, int64_t axis) {
  return take(x, clip(astype(positions, DType::I64), 0, x.size(axis) - 1), axis);
}

int kernelRadius(Interpolation interpolation) {
  return interpolation == Interpolation::Linear ? 1 : 2;
}

Array kernelWeights(Array distance, const ResizeOptions &options) {
  if (options.interpolation == Interpolation::Linear)
    return maximum(1 - distance, 0);
  double a = options.cubicSlope;
  Array inner = (distance * (a + 2) - (a + 3)) * square(distance) + 1;
  Array outer = (((distance - 5) * distance + 8) * distance - 4) * a;
  return where(lessEqual(distance, 1), inner, where(less(distance, 2), outer, 0));
}

/// The factor by which the kernel widens.
double kernelStretch(Array x, const ResizedAxis &target, const ResizeOptions &options) {
  if (!options.antialias || target.size == 0)
    return 1;
  auto real = [](const Expr &size) { return static_cast<double>(fixedSize(size)); };
  return std::max(target.scale ? 1 / *target.scale : real(x.size(target.axis)) / real(target.size),
                  1.0);
}

Array interpolate(Array x, Array positions, const ResizedAxis &target,
                  const ResizeOptions &options) {
  double stretch = kernelStretch(x, target, options);
  auto reach = static_cast<int64_t>(std::ceil(kernelRadius(options.interpolation) * stretch));

  // [2*reach, size]: the neighbors of each position, and their weights.
  Array offsets = expandDims(arange(x.graph(), 2 * reach) - (reach - 1), {1});
  Array neighbors = floor(positions) + offsets;
  Array weights = kernelWeights(abs(neighbors - positions) / stretch, options);
  if (options.excludeOutside)
    weights = where(greaterEqual(neighbors, 0) & less(neighbors, x.size(target.axis)), weights, 0);
  if (options.excludeOutside || options.antialias)
    weights = weights / sum(weights, {0}, true);
  weights = astype(weights, x.dtype());

  auto term = [&](int64_t k) {
    return takeClamped(x, takeOne(neighbors, k, 0), target.axis) *
           alongAxis(takeOne(weights, k, 0), target.axis, x.rank());
  };
  Array total = term(0);
  for (int64_t k = 1; k < 2 * reach; ++k)
    total = total + term(k);
  return total;
}

/// How many times each element repeats, if that is all that the resizing does.
std::optional<int64_t> repeatsOf(const Expr &oldSize, const ResizedAxis &target,
                                 const ResizeOptions &options) {
  auto factor = floorDiv(target.size, oldSize).constant();
  if (!factor || oldSize * *factor != target.size || options.alignment == Alignment::Region ||
      (target.scale && *target.scale != static_cast<double>(*factor)))
    return std::nullopt;
  if (*factor == 1 && options.alignment != Alignment::ShiftedCenters)
    return factor;
  bool roundsHalves =
      options.rounding == Rounding::HalfDown || options.rounding == Rounding::HalfUp;
  bool repeats = (options.alignment == Alignment::Origins && options.rounding == Rounding::Down) ||
                 (options.alignment == Alignment::Centers && roundsHalves);
  return options.interpolation == Interpolation::Nearest && repeats ? factor : std::nullopt;
}

Array resizeAxis(Array x, const ResizedAxis &target, const ResizeOptions &options) {
  const Expr &oldSize = x.size(target.axis);
  if (auto repeats = repeatsOf(oldSize, target, options))
    return repeat(x, *repeats, target.axis);
  Array positions = sourcePositions(x.graph(), oldSize, target, options.alignment);
  Array y = options.interpolation == Interpolation::Nearest
                ? takeClamped(x, nearest(positions, options.rounding), target.axis)
                : interpolate(x, positions, target, options);
  if (options.alignment != Alignment::Region)
    return y;
  Array isOutside = less(positions, 0) | greater(positions, oldSize - 1);
  return where(alongAxis(isOutside, target.axis, x.rank()),
               scalar(x.graph(), options.fill, y.dtype()), y);
}

/// Some of the elements that samples blend: their indices on the axes so far, and their shares.
struct Tap {
  Arrays indices;
  Array weight;
  Array isInside;
};

Array mirror(Array positions, const Expr &size, bool alignCorners) {
  double edge = alignCorners ? 0 : -0.5;
  Expr period = max(2 * (alignCorners ? size - 1 : size), 1);
  Array phase = remainder(positions - edge, period);
  return minimum(phase, period - phase) + edge;
}

/// Extends each of `taps` to one more axis, once for each neighbor of `positions` on it.
std::vector<Tap> extendTaps(const std::vector<Tap> &taps, Array positions, const Expr &size,
                            const SampleOptions &options) {
  std::vector<Tap> extended;
  auto add = [&](Array neighbor, const Operand &weight) {
    if (options.border == Border::Mirror)
      neighbor = mirror(neighbor, size, options.alignCorners);
    neighbor = round(neighbor);
    Array index = clip(astype(neighbor, DType::I64), 0, size - 1);
    for (const Tap &tap : taps) {
      extended.push_back({tap.indices, tap.weight * weight, tap.isInside & equal(index, neighbor)});
      extended.back().indices.push_back(index);
    }
  };
  if (options.interpolation == Interpolation::Nearest) {
    add(positions, 1);
    return extended;
  }
  int radius = kernelRadius(options.interpolation);
  for (int offset = 1 - radius; offset <= radius; ++offset) {
    Array neighbor = floor(positions) + offset;
    add(neighbor, kernelWeights(abs(neighbor - positions), {options.interpolation}));
  }
  return extended;
}

} // namespace

Array gridSample(Array x, Array grid, const SampleOptions &options) {
  Graph &graph = x.graph();
  if (x.rank() < 3 || grid.rank() != x.rank())
    throw Error("cannot sample {} at the points {}", x, grid);
  grid = expandDims(withSize(withSize(widen(grid), -1, x.rank() - 2), 0, x.size(0)), {1});
  Shape shape(grid.shape().begin(), grid.shape().end() - 1);
  shape[1] = x.size(1);
  std::vector<Tap> taps{{{coordinates(graph, shape, 0), coordinates(graph, shape, 1)},
                         scalar(graph, 1, grid.dtype()),
                         scalar(graph, 1, DType::Bool)}};
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const Expr &size = x.size(axis);
    Array shifted = takeOne(grid, x.rank() - 1 - axis, -1) + 1;
    Array positions = (options.alignCorners ? shifted * (size - 1) : shifted * size - 1) * 0.5;
    taps = extendTaps(taps, positions, size, options);
  }
  Array total = scalar(graph, -0.0, grid.dtype());
  for (const Tap &tap : taps) {
    Array share = gather(x, tap.indices) * tap.weight;
    total = total + (options.border == Border::Zeros ? where(tap.isInside, share, 0) : share);
  }
  return astype(total, x.dtype());
}

Array resize(Array x, const std::vector<ResizedAxis> &axes, const ResizeOptions &options) {
  bool blends = options.interpolation != Interpolation::Nearest;
  Array y = blends ? astype(x, isFloat(x.dtype()) ? accumulatorOf(x.dtype()) : DType::F64) : x;
  // The last axes are the slowest to resize, so they are done while the image is smallest.
  std::vector<ResizedAxis> ordered = axes;
  auto grows = [&](const ResizedAxis &target) {
    return provablyAtMost(x.size(target.axis), target.size);
  };
  if (options.alignment != Alignment::Region && std::ranges::all_of(axes, grows))
    std::ranges::sort(ordered, std::greater(), &ResizedAxis::axis);
  for (const ResizedAxis &target : ordered)
    y = resizeAxis(y, target, options);
  return astype(isFloat(x.dtype()) ? y : round(y), x.dtype());
}

} // namespace plait::array
