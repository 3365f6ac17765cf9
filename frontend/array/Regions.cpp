// Images are read channels-last, so that one index serves a whole vector of channels.
#include "frontend/array/Detection.h"
#include "frontend/array/Ops.h"

#include <limits>
#include <numeric>

namespace plait::array {
namespace {

constexpr double kLowest = -std::numeric_limits<double>::infinity();

Array channelsLast(Array x) {
  Ints order = axisRange(1, x.rank() + 1);
  order.front() = 0;
  order.back() = 1;
  return transpose(widen(x), order);
}

/// The terms whose sum interpolates [N, space.., C] linearly. Beyond the edges lie zeros.
Arrays linearTerms(Array x, Array images, const Arrays &positions) {
  Arrays terms;
  for (size_t corner = 0; corner < size_t{1} << positions.size(); ++corner) {
    Arrays indices{images};
    Array weight = scalar(x.graph(), 1, x.dtype()), isInside = scalar(x.graph(), 1, DType::Bool);
    for (size_t axis = 0; axis < positions.size(); ++axis) {
      Array neighbor = floor(positions[axis]) + (corner >> axis & 1);
      indices.push_back(
          clip(astype(neighbor, DType::I64), 0, x.size(static_cast<int64_t>(axis) + 1) - 1));
      isInside = isInside & equal(indices.back(), neighbor);
      weight = weight * (1 - abs(positions[axis] - neighbor));
    }
    Array term = gather(x, indices) * expandDims(weight, {-1});
    terms.push_back(where(expandDims(isInside, {-1}), term, 0));
  }
  return terms;
}

Array combine(const Arrays &terms, Array (*apply)(const Operand &, const Operand &)) {
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0], apply);
}

// What follows works in [R, rows, columns, samples in a column, samples in a row].
constexpr int64_t kBinRank = 5;

/// The regions along one axis of the images: 0 for down, and 1 for across.
struct Side {
  Side(Array x, const Regions &regions, int64_t axis)
      : axis(axis), size(x.size(axis + 2)), bins(axis == 0 ? regions.rows : regions.columns),
        start(edge(regions, 1 - axis)), end(edge(regions, 3 - axis)) {}

  static Array edge(const Regions &regions, int64_t column) {
    return alongAxis(takeOne(withSize(widen(regions.corners), 1, 4), column, 1), 0, kBinRank);
  }
  Array counting(const Expr &count, int64_t along) const {
    return astype(alongAxis(arange(start.graph(), count), along, kBinRank), start.dtype());
  }
  Array bin() const { return counting(bins, 1 + axis); }
  Array sample(const Expr &count) const { return counting(count, 3 + axis); }

  int64_t axis;
  Expr size;
  int64_t bins;
  Array start, end;
};

Expr largestOf(Array counts) {
  return sizeFrom(maximum(max(astype(counts, DType::I64), axisRange(0, counts.rank())), 0));
}

struct Samples {
  Array positions;
  Array count;  ///< In each bin.
  Array exists; ///< Bins that are smaller than others have fewer.
};

Samples placeSamples(const Side &side, const RoiAlignOptions &options) {
  Array extent = side.end - side.start;
  Array width = (options.leastExtent ? maximum(extent, *options.leastExtent) : extent) / side.bins;
  Array count = options.samples > 0
                    ? full(width.graph(), width.shape(), double(options.samples), width.dtype())
                    : maximum(ceil(width), 0);
  Array sample = side.sample(options.samples > 0 ? options.samples : largestOf(count));
  Array at = side.start + side.bin() * width + (sample + 0.5) * width / count;
  // A sample within one element of the image takes the value at its edge, and any other is zero.
  Array isNear = greaterEqual(at, -1) & lessEqual(at, side.size);
  return {where(isNear, clip(at, 0, side.size - 1), -2), count, less(sample, count)};
}

/// The elements of each bin, of which the last repeats if the bin is smaller than others.
Samples listElements(const Side &side) {
  Array width = maximum(side.end - side.start + 1, 1) / side.bins;
  Array first = clip(floor(side.bin() * width) + side.start, 0, side.size);
  Array end = clip(ceil((side.bin() + 1) * width) + side.start, 0, side.size);
  Array at = minimum(first + side.sample(largestOf(end - first)), end - 1);
  return {clip(astype(at, DType::I64), 0, side.size - 1), end - first, less(first, end)};
}

void checkRegions(Array x, const Regions &regions) {
  if (x.rank() != 4 || regions.corners.rank() != 2 || regions.rows < 1 || regions.columns < 1)
    throw Error("cannot pool the regions {} of {} into {} by {} bins", regions.corners, x,
                regions.rows, regions.columns);
}

/// Ends a pooling of `x`, whose `values` are [R, rows, columns, 1, 1, C].
Array fromBins(Array values, Array x) {
  return astype(transpose(squeeze(values, {3, 4}), {0, 3, 1, 2}), x.dtype());
}

/// [positions, taps]: where an ordinary convolution reads along one spatial axis.
Array plainPositions(Graph &graph, const Shape &output, const Window &window, int64_t axis) {
  Shape shape = output;
  shape.insert(shape.end(), window.sizes.begin(), window.sizes.end());
  Array at = coordinates(graph, shape, axis) * window.strides[axis] - window.padding.low[axis] +
             coordinates(graph, shape, window.rank() + axis) * window.dilations[axis];
  return reshape(broadcastTo(at, shape), {product(output), countElements(window.sizes)});
}

} // namespace

Array roiAlign(Array x, const Regions &regions, const RoiAlignOptions &options) {
  checkRegions(x, regions);
  Samples down = placeSamples({x, regions, 0}, options);
  Samples across = placeSamples({x, regions, 1}, options);
  Arrays terms = linearTerms(channelsLast(x), alongAxis(regions.images, 0, kBinRank),
                             {down.positions, across.positions});
  Array exists = expandDims(down.exists & across.exists, {-1});
  Array count = expandDims(down.count * across.count, {-1});
  Array pooled = options.takesMax
                     ? max(where(exists, combine(terms, maximum), kLowest), {3, 4}, true)
                     : sum(where(exists, combine(terms, add), 0), {3, 4}, true) / count;
  return fromBins(where(greater(count, 0), pooled, 0), x);
}

Array roiMaxPool(Array x, const Regions &regions) {
  checkRegions(x, regions);
  Samples down = listElements({x, regions, 0}), across = listElements({x, regions, 1});
  Array elements = gather(
      channelsLast(x), {alongAxis(regions.images, 0, kBinRank), down.positions, across.positions});
  Array exists = expandDims(down.exists & across.exists, {-1});
  return fromBins(where(exists, max(elements, {3, 4}, true), 0), x);
}

Array deformConv(Array x, Array weights, Array offsets, std::optional<Array> mask,
                 const Window &window, int64_t groups, int64_t offsetGroups) {
  Graph &graph = x.graph();
  Shape result = conv(x, weights, window, groups).shape(), output(result.begin() + 2, result.end());
  Expr batch = x.size(0), taps = countElements(window.sizes), places = product(output);
  // [N * offsetGroups, positions, taps, parts]
  auto byTap = [&](Array given, int64_t parts) {
    Shape expected = result;
    expected[1] = taps * parts * offsetGroups;
    Shape split{batch * offsetGroups, taps, parts, places};
    return transpose(reshape(withShape(widen(given), expected), split), {0, 3, 1, 2});
  };
  Arrays positions;
  for (int64_t axis = 0; axis < window.rank(); ++axis)
    positions.push_back(takeOne(byTap(offsets, window.rank()), axis, 3) +
                        plainPositions(graph, output, window, axis));
  Array images = channelsLast(flatten(unflatten(x, 1, {offsetGroups, -1}), 0, 2));
  Array read =
      combine(linearTerms(images, coordinates(graph, positions[0].shape(), 0), positions), add);
  if (mask)
    read = read * byTap(*mask, 1);

  read = flatten(transpose(unflatten(read, 0, {batch, offsetGroups}), {0, 2, 3, 1, 4}), 3, 5);
  Array filters = unflatten(flatten(widen(weights), 2, weights.rank()), 0, {groups, -1});
  Array y = einsum("nptgc,goct->ngop", {unflatten(read, 3, {groups, -1}), filters});
  return astype(reshape(y, result), x.dtype());
}

} // namespace plait::array
