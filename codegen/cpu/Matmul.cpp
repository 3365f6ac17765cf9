// The CPU's schedule for a matrix product, and so for a convolution.
//
//   for each block of rows           its slab of the left operand stays in L2
//     for each slab of the depth
//       for each panel               the next one is prefetched meanwhile
//         for each tile of the block
//           multiply, and after the last slab run the epilogue
//
// A unit of work is one panel of one block.
#include "codegen/LoopNest.h"
#include "codegen/cpu/Tiles.h"

namespace plait {
namespace {

/// The largest divisor of `number` in (most / 4, most], or else `most`.
int64_t evenShare(int64_t number, int64_t most) {
  for (int64_t share = std::min(number, most); share > std::min(number, most) / 4; --share)
    if (number % share == 0)
      return share;
  return most;
}

class MatmulEmitter {
public:
  MatmulEmitter(CpuKernel &kernel, MatmulOp op)
      : kernel(kernel), code(kernel.code), batch(ArrayRef(kernel.plan.point).drop_back(2)),
        lhs(code, op.getLhs(), batch), rhs(code, op.getRhs(), batch), depth(extentOf(lhs.column)),
        tile(RegisterTile::choose(kernel.target, extentOf(lhs.row), extentOf(rhs.column))),
        tiles(extentOf(lhs.row), tile), panels(ceilDiv(extentOf(rhs.column), tile.columns())) {
    findRhs();
    cutDepth();
    findLhs();
    cutRows();
  }

  void emit() {
    describe();
    Expr matrices = product(extentsOf(batch));
    // Reading the right operand costs as much as a few rows do.
    kernel.setCycles(
        floorDiv(matrices * (tiles.rows + 4) * (depth + 4) * panels * tile.vectors, 2));
    // With several slabs, every tile of a stretch keeps its partial sums.
    constexpr int64_t kLongestStretch = 64;
    Expr stretch = slabs == 1 ? panels : min(panels, kLongestStretch);
    sums = kernel.scratch(DType::F32, (slabs == 1 ? 1 : stretch * tilesInBlock) * tileSize());
    if (!lhsPlace)
      stagedLhs = kernel.scratch(DType::F32, tilesInBlock * tile.rows * stagedStride());
    if (!rhsPlace)
      stagedRhs = kernel.scratch(DType::F32, slabDepth() * tile.columns());

    kernel.forStretches(
        matrices * blocks, panels, stretch, [&](auto &group, auto &begin, auto &end) {
          defineFlat(code, batch, floorDiv(group, blocks));
          auto firstTileOf = [&](const Expr &block) {
            return code.name(code.index(floorDiv(block * tiles.count, blocks)), tiles.count + 1);
          };
          Expr block = code.name(code.index(mod(group, blocks)), blocks);
          Block part{firstTileOf(block), firstTileOf(block + 1), begin, end};
          code.loop(slabs, [&](const Expr &slab) { emitSlab(part, slab); });
        });
  }

private:
  struct Block {
    Expr firstTile, endTile, firstPanel, endPanel;
  };

  void describe() const {
    kernel.launch.describe("matmul in register tiles of {} x {}, {} to a block", tile.rows,
                           tile.columns(), tilesInBlock);
    kernel.launch.describe("depth in {} x {}", slabs, min(slabDepth(), depth));
    kernel.launch.describe("left operand {}, right operand {}", lhsPlace ? "in place" : "staged",
                           !rhsPlace    ? "staged"
                           : streamsRhs ? "packed and prefetched"
                                        : "packed");
  }

  int64_t tileSize() const { return int64_t{tile.rows} * tile.columns(); }
  Expr slabDepth() const { return runLength * runsInSlab; }
  /// An odd number of cache lines, so that rows do not compete for the same sets.
  Expr stagedStride() const { return roundUp(slabDepth(), 32) + 16; }

  /// A convolution's depth comes in runs, one for each pixel of the window.
  void cutDepth() {
    int64_t deepest = kernel.target.l2Bytes / 6 / (4 * tile.columns());
    if (!rhsPlace) // Each block stages the panels anew, and shallow slabs allow tall blocks.
      deepest = std::max<int64_t>(deepest / 4, 1);
    std::optional<Expr> run = plait::runLength(lhs.column, footprintOf(lhs.element));
    int64_t whole = run.value_or(depth).constant().value_or(0);
    runLength = whole > 0 ? evenShare(whole, deepest) : deepest;
    if (Expr runs = ceilDiv(depth, runLength); runs.constant() && mod(depth, runLength) == 0)
      runsInSlab = evenShare(runs.constantTerm(), deepest / runLength);
    if (mod(depth, slabDepth()) != 0)
      runsInSlab = 1;
    slabs = max(ceilDiv(depth, slabDepth()), 1); // An empty sum still has a result.
  }

  /// The left operand is read in place if it is f32 and each run of a row is contiguous.
  void findLhs() {
    lhsPlace = kernel.evaluator.locate(lhs.element);
    if (!lhsPlace)
      return;
    Expr run = code.variable(ceilDiv(depth, runLength)), step = code.variable(runLength);
    Expr along = lhsPlace->offset - lhsPlace->offset.substitute(lhs.column, 0);
    bool isContiguous =
        depth == 1 || along.substitute(lhs.column, run * runLength + step).strideOf(step) == 1;
    if (lhsPlace->buffer.dtype != DType::F32 || along.dependsOn(lhs.row) || !isContiguous)
      lhsPlace.reset();
  }

  /// The right operand is read in place if it lies in whole panels, as packed weights do.
  void findRhs() {
    rhsPlace = kernel.evaluator.locate(rhs.element);
    if (!rhsPlace)
      return;
    Expr panel = variablesOver(panels, "panel")[0], lane = code.variable(tile.columns());
    Expr offset = rhsPlace->offset.substitute(rhs.column, panel * tile.columns() + lane);
    if (offset.strideOf(lane) != 1 || (depth != 1 && offset.strideOf(rhs.row) != tile.columns()) ||
        !provablyLess(offset, rhsPlace->count))
      rhsPlace.reset();
  }

  void cutRows() {
    int64_t l2 = kernel.target.l2Bytes,
            tileBytes = 4 * tile.rows * std::min(slabDepth(), depth, [](auto &a, auto &b) {
                                          return a.estimate() < b.estimate();
                                        }).estimate();
    int64_t rhsBytes = 4 * depth.estimate() * extentOf(rhs.column).estimate();
    // If all the panels stay in L2, short blocks keep the left operand in L1 and write whole rows.
    constexpr int64_t kL1Share = 12 << 10;
    streamsRhs = !rhsPlace || rhsBytes > l2 / 3;
    constexpr int64_t kMostTiles = 48;
    tilesInBlock =
        std::clamp<int64_t>((streamsRhs ? l2 / 2 : kL1Share) / std::max<int64_t>(tileBytes, 1), 1,
                            streamsRhs ? kMostTiles : 4);
    blocks = ceilDiv(tiles.count, tilesInBlock);
    if (blocks.constant() && blocks != 0)
      tilesInBlock = ceilDiv(tiles.count, blocks).constantTerm();
  }

  Buffer panelInPlace(const Expr &panel, const Expr &start) {
    Expr offset = rhsPlace->offset.substitute(rhs.column, panel * tile.columns());
    return advance(code, rhsPlace->buffer, offset.substitute(rhs.row, start));
  }

  void emitSlab(const Block &block, const Expr &slab) {
    Expr start = slab * slabDepth(), firstRow = tiles.start(code, block.firstTile);
    bool isWhole = mod(depth, slabDepth()) == 0 && provablyLess(0, depth);
    Expr length = isWhole ? slabDepth() : min(slabDepth(), depth - start);
    TileProduct product;
    product.runs = lhsPlace ? runsInSlab : 1;
    product.runLength = lhsPlace && runsInSlab > 1 ? runLength : length;
    product.resultStride = tile.columns();
    product.accumulates = slab - 1;
    if (lhsPlace)
      product.lhsOffset = [&](const Expr &step) {
        const Expr &offset = lhsPlace->offset;
        return offset.substitute(lhs.column, start + step) - offset.substitute(lhs.column, 0);
      };
    else
      stageRows(kernel, lhs,
                {firstRow, tiles.start(code, block.endTile), slab * runsInSlab, runsInSlab,
                 runLength, stagedStride()},
                stagedLhs);

    code.loop(block.firstPanel, block.endPanel, panels, [&](const Expr &panel) {
      product.panel = rhsPlace ? panelInPlace(panel, start) : stagedRhs;
      if (!rhsPlace)
        stagePanel(kernel, rhs, tile, panel, start, length, stagedRhs);

      code.loop(block.firstTile, block.endTile, tiles.count, [&](const Expr &number) {
        Expr begin = tiles.start(code, number), end = tiles.start(code, number + 1);
        Expr inBlock = number - block.firstTile;
        product.lhsRow = [&](int row) {
          if (!lhsPlace)
            return advance(code, stagedLhs, (begin + row - firstRow) * stagedStride());
          return advance(
              code, lhsPlace->buffer,
              lhsPlace->offset.substitute(lhs.column, 0).substitute(lhs.row, begin + row));
        };
        Expr slot = slabs == 1 ? 0 : (panel - block.firstPanel) * tilesInBlock + inBlock;
        product.result = advance(code, sums, slot * tileSize());
        if (rhsPlace && streamsRhs)
          product.prefetch = shareOfNextPanel(block, panel, start, inBlock);
        Val isLast = code.holds(slab - (slabs - 1));
        if (streamsRhs) // Otherwise the results are written row by row, which the hardware
                        // foresees.
          code.when(isLast, [&] { prefetchEpilogue(kernel, tile, panel, begin, end); });
        product.emit(code, tile, tiles, end - begin);

        code.when(isLast, [&] {
          emitEpilogue(kernel, tile, panel, begin, end, [&](const Expr &row, const Expr &column) {
            return code.load(product.result, row * tile.columns() + column);
          });
        });
      });
    });
  }

  /// Each tile of a block fetches a share of the panel that comes next, so that weights stream from
  /// memory at an even rate.
  std::pair<Buffer, Expr> shareOfNextPanel(const Block &block, const Expr &panel, const Expr &start,
                                           const Expr &tileInBlock) {
    Val isLast = code.holds(panel + 1 - block.endPanel),
        isDeepest = code.holds(start + slabDepth() - depth);
    Expr nextPanel =
        code.name(select(isLast, code.index(block.firstPanel), code.index(panel + 1)), panels + 1);
    Expr nextStart = code.name(
        select(isLast, select(isDeepest, 0, code.index(start + slabDepth())), code.index(start)),
        depth + 1);
    Buffer next{panelInPlace(nextPanel, nextStart).pointer, DType::U8};
    Expr sharers =
        blocks.constant() ? floorDiv(tiles.count, blocks) : block.endTile - block.firstTile;
    Expr bytes = ceilDiv(int64_t{tile.columns()} * bytesOf(rhsPlace->buffer.dtype), sharers);
    if (!bytes.constant())
      bytes = code.name(code.index(bytes), Expr::kLargestSize);
    return {advance(code, next, tileInBlock * bytes * slabDepth()), bytes};
  }

  CpuKernel &kernel;
  Code &code;
  ArrayRef<Expr> batch;
  Matrix lhs, rhs;
  Expr depth;
  RegisterTile tile;
  RowTiles tiles;
  Expr panels, slabs, blocks;
  int64_t runLength = 1, runsInSlab = 1, tilesInBlock = 1;
  bool streamsRhs = false;
  std::optional<Evaluator::Place> lhsPlace, rhsPlace;
  Buffer sums, stagedLhs, stagedRhs;
};

} // namespace

void emitMatmul(CpuKernel &kernel, MatmulOp op) { MatmulEmitter(kernel, op).emit(); }

} // namespace plait
