// Chooses whether a convolution is quicker by Winograd's method, and with which tiles.
#include "ir/Literals.h"
#include "ir/Winograd.h"
#include "passes/Decompose.h"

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
        lanes(static_cast<double>(target.vectorBytes) / 4) {}

  double direct() const {
    auto rows = static_cast<double>(product(space).estimate()) * images;
    return multiplying(rows, inputs * static_cast<double>(countElements(window)));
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
    bool isWasteful = points > kMostGrowth * static_cast<double>(countElements(window)) &&
                      points * inputs * outputs * 4 > kSmallBytes && rows < kManyRows;
    if (points > kMostPoints || isWasteful)
      return INFINITY;
    double transforms = kTransform * static_cast<double>(tile.size()) * rows * points *
                        (vectors(inputs) + vectors(outputs));
    double preparing = isWeights ? 0 : kWeightTransform * points * inputs * vectors(outputs);
    return multiplying(rows, points * (inputs + kTileOverhead)) + transforms + preparing;
  }

private:
  double vectors(double count) const { return std::ceil(count / lanes); }

  /// Two multiply-adds a cycle, unless the weights come from memory more slowly.
  double multiplying(double rows, double depth) const {
    constexpr double kBytesPerCycle = 5;
    return depth * vectors(outputs) * std::max(rows / 2, lanes * 4 / kBytesPerCycle);
  }

  ArrayRef<Expr> space;
  std::vector<int64_t> window;
  bool isWeights;
  double images, inputs, outputs, lanes;
};

/// The quickest tile, or none if the direct way is about as quick.
std::vector<int64_t> chooseTile(ConvOp conv, bool isWeights, const Target &target) {
  constexpr double kMargin = 0.85; // What the lost digits and the larger weights must buy.
  Costs costs(conv, isWeights, target);
  std::vector<int64_t> best;
  double least = costs.direct();
  for (int64_t points : {int64_t{4}, WinogradAxis::kMostPoints}) {
    std::vector<int64_t> tile;
    for (int64_t taps : windowOf(conv))
      tile.push_back(taps == 1 ? 1 : points + 1 - taps);
    if (*llvm::min_element(tile) > 0 && costs.inTiles(tile) < least * kMargin) {
      least = costs.inTiles(tile);
      best = tile;
    }
  }
  return best;
}

/// Multiplies `x` by `matrix` along an axis.
Formula transform(Formula x, int64_t axis, const WinogradAxis::Matrix &matrix) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, std::ssize(matrix));
  std::vector<int64_t> sizes(shape.size(), 1);
  sizes[axis] = std::ssize(matrix);
  sizes[axis + 1] = std::ssize(matrix.front());
  Tensor factors(DType::F32, sizes);
  float *next = factors.as<float>().data();
  for (const std::vector<double> &row : matrix)
    next = std::ranges::copy(row, next).out;

  Formula literal = x.with(createLiteral(x.getBuilder(), x.getBuilder().getLoc(), factors));
  Formula sums = sumOfProducts(x.insertAxis(axis).broadcast(shape), literal.broadcast(shape),
                               axis + 1, DType::F32);
  shape.erase(shape.begin() + axis + 1);
  return sums.reshape(shape);
}

} // namespace

Value convolveInTiles(mlir::ImplicitLocOpBuilder &builder, ConvOp conv, bool isWeights,
                      const Target &target) {
  auto isOne = [](int64_t number) { return number == 1; };
  if (target.device != Device::Cpu || accumulatorOf(conv.getDtype()) != DType::F32 ||
      conv.getGroups() != 1 || !llvm::all_of(conv.getStrides(), isOne) ||
      !llvm::all_of(conv.getDilations(), isOne))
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
    weights = transform(weights, axis, WinogradAxis(tile[axis], window[axis]).weights);
  weights =
      weights.reshape({product(ArrayRef(weights.shape()).drop_back()), weights.shape().back()});
  return channelsFirst(
      paddedImage(builder, conv).apply<WinogradOp>(weights, window, tile, conv.getDtype()));
}

} // namespace plait
