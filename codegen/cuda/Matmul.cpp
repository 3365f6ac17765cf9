// The GPU's schedule for a matrix product, and so for a convolution. A block computes one tile of
// the result, from tiles of the operands that stream through shared memory. Its warps divide the
// tile among them. A small problem needs small tiles to reach every multiprocessor, and then the
// warps divide the depth instead, and the epilogue adds up their parts.
#include "codegen/LoopNest.h"
#include "codegen/cuda/WarpSums.h"

namespace plait::cuda {
namespace {

/// Sizes for the cost model.
struct Problem {
  explicit Problem(MatmulOp op) : dtype(dtypeOf(op.getLhs())) {
    // A product of several symbols is often no larger than one of them.
    constexpr int64_t kTypicalSymbolic = 256;
    auto typical = [&](const Expr &size) {
      return std::max<int64_t>(
          size.constant().value_or(std::min(size.estimate(), kTypicalSymbolic)), 1);
    };
    ArrayRef<Expr> shape = shapeOf(op);
    matrices = typical(product(shape.drop_back(2)));
    rows = typical(shape[shape.size() - 2]);
    columns = typical(shape.back());
    depth = typical(typeOf(op.getLhs()).getSize(-1));
  }

  int64_t countBlocks(int tileRows, int tileColumns) const {
    return matrices * llvm::divideCeilSigned(rows, tileRows) *
           llvm::divideCeilSigned(columns, tileColumns);
  }

  /// On the busiest multiprocessor.
  double cycles(int tileRows, int tileColumns, const Target &target) const {
    // What one multiprocessor does in a cycle: published figures for the A100, rounded down.
    constexpr double kBytesFromL2 = 32, kResults = 8;
    double multiplyAdds = isHalf(dtype) ? 1024 : 64, area = tileRows * tileColumns;
    double step = (tileRows + tileColumns) * bytesOf(dtype) / kBytesFromL2 + area / multiplyAdds;
    int64_t rounds =
        llvm::divideCeilSigned(countBlocks(tileRows, tileColumns), target.multiprocessors);
    return static_cast<double>(rounds) * (static_cast<double>(depth) * step + area / kResults);
  }

  DType dtype;
  int64_t matrices, rows, columns, depth;
};

/// All sizes are powers of two.
struct Tiling {
  Tiling(const Problem &problem, const Target &target) {
    for (int tileRows : {128, 64, 32, 16})
      for (int tileColumns : {128, 64, 32, 16})
        if (problem.cycles(tileRows, tileColumns, target) < problem.cycles(rows, columns, target))
          std::tie(rows, columns) = std::pair(tileRows, tileColumns);
    chooseDepth(problem);
    chooseWarps(problem, target);
  }

  int warps() const { return rows / warpRows * (columns / warpColumns) * parts; }

  int rows = 128, columns = 128, depth = 16;
  int warpRows = 0, warpColumns = 0, parts = 1;

private:
  /// Deep steps need few barriers, and keep enough bytes in flight to hide the latency of memory.
  void chooseDepth(const Problem &problem) {
    constexpr int kStageBytes = 24 << 10, kDeepest = 256;
    int deepest = std::min(kStageBytes / ((rows + columns) * bytesOf(problem.dtype)), kDeepest);
    auto isMostlyUsed = [&](int64_t size) {
      return 3 * llvm::divideCeilSigned(problem.depth, size) * size <= 4 * problem.depth;
    };
    while (2 * depth <= deepest && isMostlyUsed(int64_t{2} * depth))
      depth *= 2;
  }

  void chooseWarps(const Problem &problem, const Target &target) {
    constexpr int kWarpTile = 32, kMostWarps = 8;
    warpRows = std::min(rows, kWarpTile);
    warpColumns = std::min(columns, kWarpTile);
    if (warps() > kMostWarps)
      warpColumns *= 2;
    bool hasOwnMultiprocessor = problem.countBlocks(rows, columns) <= target.multiprocessors;
    int wanted = hasOwnMultiprocessor ? kMostWarps : kMostWarps / 2;
    int step = isHalf(problem.dtype) ? TensorCoreSums::kSide : FmaSums::kStep;
    parts = std::clamp(wanted / warps(), 1, depth / step);
    // A shallow product is mostly epilogue, which needs threads too.
    for (int *side : {&warpRows, &warpColumns})
      if (warps() < wanted && *side > TensorCoreSums::kSide)
        *side /= 2;
  }
};

std::unique_ptr<WarpSums> createSums(GpuKernel &kernel, DType dtype, const Expr &lane,
                                     const Tiling &tiling) {
  if (isHalf(dtype))
    return std::make_unique<TensorCoreSums>(kernel, lane, tiling.warpRows, tiling.warpColumns);
  return std::make_unique<FmaSums>(kernel, lane, tiling.warpRows, tiling.warpColumns);
}

} // namespace

void emitMatmul(GpuKernel &kernel, MatmulOp op) {
  Code &code = kernel.code;
  Tiling tiling(Problem(op), kernel.target);
  ArrayRef<Expr> batch = ArrayRef(kernel.plan.point).drop_back(2);
  Matrix lhs(code, op.getLhs(), batch), rhs = Matrix(code, op.getRhs(), batch).transposed();
  Shape grid{product(extentsOf(batch)), ceilDiv(extentOf(lhs.row), tiling.rows),
             ceilDiv(extentOf(rhs.row), tiling.columns)};
  kernel.setGrid(product(grid), tiling.warps() * kWarp);
  kernel.launch.describe("matmul {} in block tiles of {} x {} x {}",
                         isHalf(dtypeOf(op.getLhs())) ? "on tensor cores" : "with FMAs",
                         tiling.rows, tiling.columns, tiling.depth);
  kernel.launch.describe("warp tiles of {} x {} x {}", tiling.warpRows, tiling.warpColumns,
                         tiling.depth / tiling.parts);

  Index tile = kernel.split(kernel.block, grid);
  defineFlat(code, batch, tile[0]);
  Span rows{tile[1] * tiling.rows, tiling.rows}, columns{tile[2] * tiling.columns, tiling.columns};
  Index place = kernel.split(kernel.thread, {tiling.parts, tiling.rows / tiling.warpRows,
                                             tiling.columns / tiling.warpColumns, kWarp});
  Expr part = place[0], row = place[1] * tiling.warpRows, column = place[2] * tiling.warpColumns;
  std::unique_ptr<WarpSums> sums = createSums(kernel, dtypeOf(op.getLhs()), place[3], tiling);

  Expr step = variablesOver(ceilDiv(extentOf(lhs.column), tiling.depth), "step").front();
  Span depth{step * tiling.depth, tiling.depth};
  int share = tiling.depth / tiling.parts;
  streamTiles(kernel, step, {kernel, lhs, rows, depth}, {kernel, rhs, columns, depth},
              [&](const SharedTile &left, const SharedTile &right) {
                sums->add(left.from(row, part * share), right.from(column, part * share), share);
              });
  emitEpilogue(kernel, rows, columns, tiling.parts, [&](const SharedTile &to) {
    sums->spill(to.from(part * tiling.rows + row, column));
  });
}

} // namespace plait::cuda
