// Chooses whether a convolution is quicker by Winograd's method, and with which tiles.
#include "ir/Literals.h"
#include "ir/Winograd.h"
#include "ir/reference/Elements.h"
#include "passes/Decompose.h"

#include <numeric>

namespace plait {
namespace {

/// What the ways to do one convolution cost, in cycles of a core.
class Costs {
public:
  Costs(ConvOp conv, bool isWeights, const Target &target)
      : space(ArrayRef(shapeOf(conv)).drop_front(2)), window(windowOf(conv)), isWeights(isWeights),
        // A batch that may vary is often 1, which is when large weights hurt.
        images(static_cast<double>(shapeOf(conv)[0].constant().value_or(1))),
        inputs(static_cast<double>(shapeOf(conv.getInput())[1].estimate())),
        outputs(static_cast<double>(shapeOf(conv)[1].estimate())),
        lanes(static_cast<double>(target.vectorBytes) / 4), isWhole(!isFloat(conv.getDtype())) {}

  double direct() const {
    auto rows = static_cast<double>(product(space).estimate()) * images;
    return multiplying(rows, inputs * static_cast<double>(countElements(window)), isWhole ? 1 : 4);
  }

  double inTiles(ArrayRef<int64_t> tile) const {
    constexpr int64_t kMostPoints = 64;
    // Measured: for each vector, along each axis; for each tile product, in steps along its depth.
    constexpr double kTransform = 2, kTileOverhead = 8, kWeightTransform = 16;
    double rows = images, points = 1;
    for (auto [size, length, taps] : llvm::zip(space, tile, window)) {
      rows *= static_cast<double>(ceilDiv(size, length).estimate());
      points *= static_cast<double>(length + taps - 1);
    }
    // Memory counts too: weights may grow severalfold only if they are small, or much used.
    constexpr double kMostGrowth = 2, kSmallBytes = 4 << 20, kManyRows = 48;
    double bytes = isWhole ? 2 : 4;
    bool isWasteful = points > kMostGrowth * static_cast<double>(countElements(window)) &&
                      points * inputs * outputs * bytes > kSmallBytes && rows < kManyRows;
    if (points > kMostPoints || isWasteful)
      return INFINITY;
    double transforms = kTransform * static_cast<double>(tile.size()) * rows * points *
                        (vectors(inputs) + vectors(outputs));
    double preparing = isWeights ? 0 : kWeightTransform * points * inputs * vectors(outputs);
    return multiplying(rows, points * (inputs + kTileOverhead), bytes) + transforms + preparing;
  }

private:
  double vectors(double count) const { return std::ceil(count / lanes); }

  /// Two multiply-adds a cycle, or three of integers, unless the weights come from memory more
  /// slowly.
  double multiplying(double rows, double depth, double weightBytes) const {
    constexpr double kBytesPerCycle = 5;
    return depth * vectors(outputs) *
           std::max(rows / (isWhole ? 3 : 2), lanes * weightBytes / kBytesPerCycle);
  }

  ArrayRef<Expr> space;
  std::vector<int64_t> window;
  bool isWeights;
  double images, inputs, outputs, lanes;
  bool isWhole;
};

/// What Winograd's sums of whole numbers are multiples of, for want of fractions in the weights.
int64_t multipleOf(ArrayRef<int64_t> tile, ArrayRef<int64_t> window) {
  int64_t multiple = 1;
  for (auto [length, taps] : llvm::zip(tile, window))
    multiple *= WinogradAxis(length, taps).denominator;
  return multiple;
}

/// Whether differences of bytes stay within i16 when they are transformed, and whether dividing the
/// sums, which may have wrapped around, leaves enough bits for any result.
bool staysExact(ConvOp conv, ArrayRef<int64_t> tile) {
  constexpr double kLargest = 255;
  auto growthOf = [](const WinogradAxis::Matrix &matrix) {
    double most = 0;
    for (const std::vector<double> &row : matrix)
      most = std::max(most, std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                                  [](double x) { return std::abs(x); }));
    return most;
  };
  std::vector<int64_t> window = windowOf(conv);
  double input = kLargest, weights = kLargest;
  for (auto [length, taps] : llvm::zip(tile, window)) {
    WinogradAxis axis(length, taps);
    input *= growthOf(axis.input);
    weights *= growthOf(axis.weights) * static_cast<double>(axis.denominator);
  }
  int lostBits = llvm::countr_zero<uint64_t>(multipleOf(tile, window));
  Expr depth = shapeOf(conv.getWeights())[1] * countElements(window);
  return std::max(input, weights) <= INT16_MAX &&
         provablyAtMost(depth * static_cast<int64_t>(kLargest * kLargest), INT32_MAX >> lostBits);
}

/// `sums / multiple`, for sums that are right in their 32 bits. An odd number has an inverse there.
Formula divideExactly(Formula sums, int64_t multiple) {
  int twos = llvm::countr_zero<uint64_t>(multiple);
  int64_t inverse = llvm::APInt(32, multiple >> twos).multiplicativeInverse().getSExtValue();
  return (sums * static_cast<double>(inverse)).apply<ShrOp>(sums.filled(twos));
}

/// The quickest tile, or none if the direct way is about as quick.
std::vector<int64_t> chooseTile(ConvOp conv, bool isWeights, const Target &target) {
  constexpr double kMargin = 0.85; // What the lost digits and the larger weights must buy.
  Costs costs(conv, isWeights, target);
  std::vector<int64_t> best;
  double least = costs.direct();
  bool isWhole = !isFloat(conv.getDtype());
  for (int64_t points :
       {int64_t{4}, isWhole ? WinogradAxis::kMostWholePoints : WinogradAxis::kMostPoints}) {
    std::vector<int64_t> tile;
    for (int64_t taps : windowOf(conv))
      tile.push_back(taps == 1 ? 1 : points + 1 - taps);
    if (*llvm::min_element(tile) > 0 && (!isWhole || staysExact(conv, tile)) &&
        costs.inTiles(tile) < least * kMargin) {
      least = costs.inTiles(tile);
      best = tile;
    }
  }
  return best;
}

/// Transforms weights along an axis.
Formula transform(Formula x, int64_t axis, const WinogradAxis &along) {
  const WinogradAxis::Matrix &matrix = along.weights;
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, std::ssize(matrix));
  std::vector<int64_t> sizes(shape.size(), 1);
  sizes[axis] = std::ssize(matrix);
  sizes[axis + 1] = std::ssize(matrix.front());
  std::vector<double> factors;
  for (const std::vector<double> &row : matrix)
    for (double factor : row)
      factors.push_back(isFloat(x.dtype())
                            ? factor
                            : std::round(factor * static_cast<double>(along.denominator)));

  Formula literal = x.with(createLiteral(x.getBuilder(), x.getBuilder().getLoc(),
                                         reference::write(x.dtype(), sizes, factors)));
  Formula sums = sumOfProducts(x.insertAxis(axis).broadcast(shape), literal.broadcast(shape),
                               axis + 1, x.dtype());
  shape.erase(shape.begin() + axis + 1);
  return sums.reshape(shape);
}

} // namespace

Value convolveInTiles(mlir::ImplicitLocOpBuilder &builder, ConvOp conv, bool isWeights,
                      const Target &target) {
  auto isOne = [](int64_t number) { return number == 1; };
  if (target.device != Device::Cpu || conv.getDtype() == DType::F64 || conv.getGroups() != 1 ||
      !llvm::all_of(conv.getStrides(), isOne) || !llvm::all_of(conv.getDilations(), isOne))
    return {};
  // Sequences gain less than images, and their padding may hold anything, which a tile would
  // spread.
  std::vector<int64_t> window = windowOf(conv);
  if (llvm::count_if(window, std::not_fn(isOne)) < 2)
    return {};
  std::vector<int64_t> tile = chooseTile(conv, isWeights, target);
  if (tile.empty())
    return {};

  // Each weight is read many times, so it is first put where vectors can read it.
  Formula weights = windowFirst({builder, conv.getWeights()}).widened().apply<MaterializeOp>();
  for (int64_t axis = 0; axis < std::ssize(tile); ++axis)
    weights = transform(weights, axis, WinogradAxis(tile[axis], window[axis]));
  weights =
      weights.reshape({product(ArrayRef(weights.shape()).drop_back()), weights.shape().back()});
  Formula sums =
      paddedImage(builder, conv).apply<WinogradOp>(weights, window, tile, conv.getDtype());
  return channelsFirst(isFloat(sums.dtype()) ? sums
                                             : divideExactly(sums, multipleOf(tile, window)));
}

} // namespace plait
