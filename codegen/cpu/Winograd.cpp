// The CPU's schedule for Winograd's convolution. Each point of a tile has a matrix product of its
// own, whose rows are tiles of the image. What lies between the transforms stays in cache.
//
//   for each block of tiles
//     transform their inputs                     [points, tiles, channels]
//     for each panel of the weights
//       for each point
//         multiply                               [points, tiles, columns]
//       for each tile
//         transform its sums, and run the epilogue
//
// A unit of work is one panel of one block.
#include "ir/Winograd.h"

#include "codegen/LoopNest.h"
#include "codegen/cpu/Panels.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

/// The sum of `factors[i] * values[i]`. Neighbours whose factors differ at most in sign are
/// combined first, which other rows of a matrix then share, and a factor of 1 starts the sum.
Val weigh(ArrayRef<double> factors, ArrayRef<Val> values) {
  SmallVector<std::pair<double, Val>> terms;
  for (auto [factor, value] : llvm::zip_equal(factors, values)) {
    if (!terms.empty() && std::abs(terms.back().first) == std::abs(factor)) {
      auto &[shared, sum] = terms.back();
      sum = shared == factor ? sum + value : sum - value;
    } else if (factor != 0) {
      terms.emplace_back(factor, value);
    }
  }
  std::ranges::stable_partition(terms, [](const auto &term) { return term.first == 1; });
  Val sum = terms.front().second * terms.front().first;
  for (const auto &[factor, value] : llvm::drop_begin(terms))
    sum = isFloat(sum.dtype()) ? fma(value, factor, sum) : sum + value * factor;
  return sum;
}

class WinogradEmitter {
public:
  WinogradEmitter(CpuKernel &kernel, WinogradOp op)
      : kernel(kernel), code(kernel.code), op(op), axes(axesOf(op)), grid(gridOf(op)),
        channels(typeOf(op.getInput()).getSize(-1)),
        tile(RegisterTile::choose(kernel.target, product(grid), typeOf(op).getSize(-1))),
        rows(product(grid), tile.rows), weights(kernel, Matrix(code, op.getWeights(), {}), tile) {
    for (const WinogradAxis &axis : axes)
      points.emplace_back(axis.points);
    // A block is tall enough to hide reading the weights, even if it then spills out of L2.
    constexpr int64_t kFewestTiles = 3, kMostTiles = 8;
    int64_t tileBytes =
        (product(points) * rowStride() * tile.rows * bytesOf(operandType())).estimate();
    blocks = EvenParts(rows.count,
                       std::clamp(kernel.target.l2Bytes / 2 / tileBytes, kFewestTiles, kMostTiles));
  }

  void emit() {
    Expr count = product(points);
    kernel.setCycles(
        floorDiv(count * rows.total * channels * weights.count * tile.vectors, 2 * weights.group));
    kernel.launch.describe("Winograd tiles of {} with {} points, up to {} to a block",
                           fmt::join(op.getTile(), " x "), count, blockRows());
    weights.reserve(channels);
    inputs = kernel.scratch(operandType(), count * inputStride());
    sums = kernel.scratch(accumulatorOf(op.getDtype()), count * sumStride());
    for (Buffer &buffer : between)
      buffer = kernel.scratch(sums.dtype, count * stagedStride(max(channels, tile.columns())));

    kernel.forStretches(blocks.count, weights.count, weights.count,
                        [&](const Expr &block, const Expr &begin, const Expr &end) {
                          firstTile = blocks.start(code, block);
                          endTile = blocks.start(code, block + 1);
                          firstRow = rows.start(code, firstTile);
                          endRow = rows.start(code, endTile);
                          emitBlock(begin, end);
                        });
  }

private:
  /// These take a position in a tile, followed by a channel.
  using Reader = std::function<Val(const Index &)>;
  using Writer = std::function<void(const Index &, Val)>;

  DType operandType() const { return dtypeOf(op->getOperand(1)); }
  int64_t blockRows() const { return blocks.longest * tile.rows; }
  Expr rowStride() const { return stagedStride(channels); }
  /// Between two points.
  Expr inputStride() const { return stagedStride(rowStride() * blockRows()); }
  Expr sumStride() const { return stagedStride(blockRows() * tile.columns()); }

  void emitBlock(const Expr &firstPanel, const Expr &endPanel) {
    forEachRow([&](const Expr &row, const Index &corner) { transformInput(row, corner); });
    code.loop(firstPanel, endPanel, weights.count, [&](const Expr &panel) {
      code.loop(product(points), [&](const Expr &point) { multiply(panel, point); });
      forEachRow([&](const Expr &row, const Index &corner) { finishTile(panel, row, corner); });
    });
  }

  /// Gives `body` each row's number in the block, and the image and first pixel of its tile.
  void forEachRow(llvm::function_ref<void(const Expr &, const Index &)> body) {
    code.loop(firstRow, endRow, rows.total, [&](const Expr &row) {
      Index corner = delinearize(row, grid);
      for (auto [coordinate, size] : llvm::zip(corner, grid))
        coordinate = code.name(code.index(coordinate), size);
      for (auto [coordinate, axis] : llvm::zip(llvm::drop_begin(corner), axes))
        coordinate = coordinate * axis.tile;
      body(row - firstRow, corner);
    });
  }

  /// Multiplies a tile of `width` channels by a matrix along each axis.
  void transform(WinogradAxis::Matrix WinogradAxis::*which, const Expr &width, DType dtype,
                 Reader read, const Writer &writeResult) {
    Shape shape = points;
    shape.push_back(width);
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const WinogradAxis::Matrix &matrix = axes[axis].*which;
      shape[axis] = std::ssize(matrix);
      Shape padded = shape;
      padded.back() = stagedStride(width);
      Buffer kept = between[axis % 2];
      kept.dtype = dtype;
      Writer keep = [&](const Index &i, Val x) { code.store(kept, linearize(i, padded), x); };
      transformAxis(matrix, axis, shape, dtype, read, axis + 1 == axes.size() ? writeResult : keep);
      read = [=, this](const Index &i) { return code.load(kept, linearize(i, padded)); };
    }
  }

  void transformAxis(const WinogradAxis::Matrix &matrix, size_t axis, Shape shape, DType dtype,
                     const Reader &read, const Writer &write) {
    shape[axis] = 1;
    Index index;
    for (const Expr &size : shape)
      index.push_back(code.variable(size));
    emitLoops(code, Index(index), 2 * tile.lanes * groupOf(dtype), 1, [&] {
      SmallVector<Val> values;
      for (int64_t i = 0; i < axes[axis].points; ++i) {
        index[axis] = i;
        values.push_back(splat(read(index), code.lanes()));
      }
      for (auto [i, factors] : llvm::enumerate(matrix)) {
        index[axis] = static_cast<int64_t>(i);
        write(index, weigh(factors, values));
      }
    });
  }

  /// The last tiles may reach past the image, where they read zeros.
  Val readInput(const Index &corner, const Index &inTile) {
    Index index{corner.front()};
    Val isInside = code.constant(DType::Bool, true);
    for (size_t axis = 1; axis <= axes.size(); ++axis) {
      index.push_back(corner[axis] + inTile[axis - 1]);
      if (mod(shapeOf(op)[axis], axes[axis - 1].tile) != 0)
        isInside = isInside & code.holds(shapeOf(op.getInput())[axis] - 1 - index.back());
    }
    index.push_back(inTile.back());
    auto read = [&] {
      Element element{op.getInput(), {}};
      for (auto [size, coordinate] : llvm::zip(shapeOf(op.getInput()), index)) {
        element.index.push_back(size == 1 ? 0 : code.variable(size));
        code.define(element.index.back(), coordinate);
      }
      return widen(kernel.evaluator.evaluate(element));
    };
    return code.choose(isInside, read, [&] { return code.constant(operandType(), 0); });
  }

  Expr offsetOf(const Index &index, const Expr &pointStride) const {
    return linearize(ArrayRef(index).drop_back(), points) * pointStride + index.back();
  }

  void transformInput(const Expr &row, const Index &corner) {
    transform(
        &WinogradAxis::input, channels, inputs.dtype,
        [&](const Index &i) { return readInput(corner, i); },
        [&](const Index &i, Val x) {
          code.store(inputs, offsetOf(i, inputStride()) + row * rowStride(), x);
        });
  }

  void multiply(const Expr &panel, const Expr &point) {
    TileProduct product;
    product.panels = {weights.fetch(panel, point * channels, channels)};
    product.runLength = channels;
    product.resultStride = tile.columns();
    code.loop(firstTile, endTile, rows.count, [&](const Expr &number) {
      Expr begin = rows.start(code, number), height = rows.start(code, number + 1) - begin;
      product.lhsRow = [&](int row) {
        return advance(code, inputs,
                       point * inputStride() + (begin - firstRow + row) * rowStride());
      };
      product.result =
          advance(code, sums, point * sumStride() + (begin - firstRow) * tile.columns());
      // The last point of a panel is followed by the first of the next.
      product.prefetch = weights.share(panel, (point + 1) * channels, channels, number - firstTile,
                                       blocks.lengthOf(firstTile, endTile));
      product.emit(kernel, tile, rows, height);
    });
  }

  void finishTile(const Expr &panel, const Expr &row, const Index &corner) {
    Shape shape(op.getTile().begin(), op.getTile().end());
    const Buffer &results = between[(axes.size() - 1) % 2];
    int width = tile.columns();
    forLines(corner, 0, 0, [&](const Expr &end, const Expr &) {
      prefetchEpilogue(kernel, tile, panel, corner.back(), end);
    });
    shape.emplace_back(width);
    transform(
        &WinogradAxis::output, width, sums.dtype,
        [&](const Index &i) { return code.load(sums, offsetOf(i, sumStride()) + row * width); },
        [&](const Index &i, Val x) { code.store(results, linearize(i, shape), x); });
    forLines(corner, 0, 0, [&](const Expr &end, const Expr &first) {
      emitEpilogue(kernel, tile, panel, corner.back(), end, [&](const Expr &i, const Expr &column) {
        return code.load(results, (first + i) * width + column);
      });
    });
  }

  /// Defines the plan's point for each line of a tile along the last spatial axis. `body` gets
  /// where the line ends, and the place of its first pixel in the tile.
  void forLines(const Index &corner, size_t axis, const Expr &place,
                llvm::function_ref<void(const Expr &, const Expr &)> body) {
    int64_t length = axis == 0 ? 1 : axes[axis - 1].tile;
    const Expr &size = shapeOf(op)[axis], &begin = corner[axis];
    Expr end = axis == 0 || mod(size, length) == 0 ? begin + length : min(begin + length, size);
    if (axis == axes.size()) {
      body(end, place * length);
      return;
    }
    code.loop(begin, end, size, [&](const Expr &position) {
      code.define(kernel.plan.point[axis], position);
      forLines(corner, axis + 1, place * length + position - begin, body);
    });
  }

  CpuKernel &kernel;
  Code &code;
  WinogradOp op;
  std::vector<WinogradAxis> axes;
  Shape grid, points;
  Expr channels;
  RegisterTile tile;
  EvenParts rows, blocks;
  Panels weights;
  Expr firstTile, endTile, firstRow, endRow; // Of the current block, in register tiles and rows.
  Buffer inputs, sums, between[2];
};

} // namespace

void emitWinograd(CpuKernel &kernel, WinogradOp op) { WinogradEmitter(kernel, op).emit(); }

} // namespace plait
