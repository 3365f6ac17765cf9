// The CPU's schedule for a matrix product, and so for a convolution.
//
//   for each block of rows           its slab of the left operand stays in L2
//     for each slab of the depth
//       for each panel               the next one is prefetched meanwhile
//         for each tile of the block
//           multiply, and after the last slab run the epilogue
//
// A unit of work is one tile of one panel.
#include "codegen/LoopNest.h"
#include "codegen/cpu/Panels.h"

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
        lhs(code, op.getLhs(), batch), depth(extentOf(lhs.column)),
        tile(RegisterTile::choose(kernel.target, extentOf(lhs.row), typeOf(op).getSize(-1))),
        tiles(extentOf(lhs.row), tile.rows), rhs(kernel, Matrix(code, op.getRhs(), batch), tile),
        panels(rhs.count), lhsType(accumulatorOf(dtypeOf(op.getLhs()))),
        sumType(accumulatorOf(op.getDtype())) {
    cutDepth();
    findLhs();
    followLines();
    cutRows();
  }

  void emit() {
    Expr matrices = product(extentsOf(batch));
    // Reading the right operand costs as much as a few rows do.
    kernel.setCycles(floorDiv(matrices * (tiles.total + 4) * (depth + 4) * panels * tile.vectors,
                              2 * rhs.group));
    // With several slabs, every tile of a stretch keeps its partial sums.
    constexpr int64_t kLongestStretch = 64;
    Expr stretch = slabs == 1 ? panels : min(panels, kLongestStretch);
    sums = kernel.scratch(sumType, (slabs == 1 ? 1 : (stretch + 1) * blocks.longest) * tileSize());
    if (!lhsPlace)
      stagedLhs = kernel.scratch(lhsType, blocks.longest * tile.rows * stagedStride(slabDepth()));
    rhs.reserve(slabDepth());
    describe();

    Expr height = max(ceilDiv(tiles.count, max(blocks.count, 1)), 1);
    kernel.forStretches(matrices * blocks.count, panels * height, stretch * height,
                        [&](auto &group, auto &begin, auto &end) {
                          Index place =
                              areMatricesInterleaved()
                                  ? permuted(delinearize(group, {{blocks.count, matrices}}), {1, 0})
                                  : delinearize(group, {{matrices, blocks.count}});
                          defineFlat(code, batch, place[0]);
                          Expr number = code.name(place[1], blocks.count);
                          Expr units = code.name(height, Expr::kLargestSize);
                          Block block{blocks.start(code, number),
                                      blocks.start(code, number + 1),
                                      code.name(floorDiv(begin, units), panels),
                                      code.name(ceilDiv(end, units), panels + 1),
                                      begin,
                                      end,
                                      units};
                          code.loop(slabs, [&](const Expr &slab) { emitSlab(block, slab); });
                        });
  }

private:
  using Form = Panels::Form;

  struct Block {
    Expr firstTile, endTile, firstPanel, endPanel;
    /// The units to do, and how many a panel has. The first and last panels may be done in part.
    Expr begin, end, units;
  };

  void describe() const {
    kernel.launch.describe("matmul in register tiles of {} x {}, {} to a block", tile.rows,
                           tile.columns(), blocks.longest);
    kernel.launch.describe("depth in {} x {}", slabs, min(slabDepth(), depth));
    constexpr const char *kForms[] = {"packed", "expanded from codes", "staged"};
    kernel.launch.describe("left operand {}, right operand {}{}", lhsPlace ? "in place" : "staged",
                           kForms[static_cast<size_t>(rhs.form)],
                           streamsRhs && rhs.form != Form::Staged ? " and prefetched" : "");
    if (rhs.group > 1)
      kernel.launch.describe("{} integers to a lane", rhs.group);
  }

  int64_t tileSize() const { return int64_t{tile.rows} * tile.columns(); }
  Expr slabDepth() const { return runLength * runsInSlab; }

  /// Whether the results of a batch lie side by side, row by row, as a convolution's groups do.
  bool areMatricesInterleaved() const {
    const Expr &offset = kernel.plan.footprint.stores.back(), &row = kernel.plan.point.end()[-2];
    auto step = [&](const Expr &variable) {
      return variable.constant()
                 ? 0
                 : (offset.substitute(variable, 1) - offset.substitute(variable, 0)).estimate();
    };
    return !streamsRhs && !batch.empty() && step(batch.back()) < step(row);
  }

  /// A convolution's depth comes in runs, one for each pixel of the window.
  void cutDepth() {
    int64_t deepest = kernel.target.l2Bytes / 6 / (bytesOf(lhsType) * tile.columns());
    if (rhs.form == Form::Staged) // Each block stages anew, and shallow slabs allow tall blocks.
      deepest = std::max<int64_t>(deepest / 4, 1);
    std::optional<Expr> run = plait::runLength(lhs.column, footprintOf(lhs.element));
    if (run && provablyLess(*run, tile.lanes) && !kernel.evaluator.locate(lhs.element))
      run.reset(); // It would be staged in pieces too short for a vector.
    if (run && mod(*run, rhs.group) != 0)
      run.reset();
    int64_t whole = run.value_or(depth).constant().value_or(0);
    int64_t unit = rhs.group; // No slab ends within a group, nor if it can be helped within a word.
    if (rhs.form == Form::Expanded && whole % (unit * kExpandedSteps) == 0)
      unit *= kExpandedSteps;
    deepest = std::max(deepest / unit, int64_t{1}) * unit;
    runLength = whole > 0 ? evenShare(whole / unit, deepest / unit) * unit : deepest;
    if (Expr runs = ceilDiv(depth, runLength); runs.constant() && mod(depth, runLength) == 0)
      runsInSlab = evenShare(runs.constantTerm(), deepest / runLength);
    if (mod(depth, slabDepth()) != 0)
      runsInSlab = 1;
    slabs = max(ceilDiv(depth, slabDepth()), 1); // An empty sum still has a result.
  }

  /// The left operand is read in place if it needs no widening and each run of a row is contiguous,
  /// or so short that its elements stay in cache wherever they are.
  void findLhs() {
    constexpr int64_t kShortRun = 8;
    lhsPlace = kernel.evaluator.locate(lhs.element);
    if (!lhsPlace)
      return;
    Expr run = code.variable(ceilDiv(depth, runLength)), step = code.variable(runLength);
    Expr along = lhsPlace->offset - lhsPlace->offset.substitute(lhs.column, 0);
    std::optional<Expr> stride =
        along.substitute(lhs.column, run * runLength + step).strideOf(step);
    bool isDense = depth == 1 || stride == 1 ||
                   (stride && runLength < kShortRun && runLength > 1 && rhs.group == 1);
    if (lhsPlace->buffer.dtype != lhsType || along.dependsOn(lhs.row) || !isDense || crowdsCache())
      lhsPlace.reset();
  }

  /// Whether the slabs of the left operand's rows would fall into only some of L2's sets, and are
  /// used often enough to repay a copy.
  bool crowdsCache() const {
    constexpr int64_t kAliasingBytes = 8192, kManyPanels = 32;
    int64_t stride = lhsPlace->offset.strideOf(lhs.row).value_or(0).constant().value_or(0);
    return stride != 0 && stride * bytesOf(lhsType) % kAliasingBytes == 0 &&
           provablyLess(slabDepth(), stride) && provablyLess(1, tiles.count) &&
           provablyAtMost(kManyPanels, panels);
  }

  /// The rows of a convolution are evenly spaced within a line of the image. A shallow product
  /// keeps its tiles within lines if they stay tall, and so saves working out each row's address.
  void followLines() {
    constexpr int64_t kShallow = 256;
    if (!lhsPlace || !provablyLess(depth, kShallow))
      return;
    Expr offset = lhsPlace->offset.substitute(lhs.column, 0);
    std::optional<Expr> line = plait::runLength(lhs.row, {.loads = {offset}});
    if (!line || !line->constant())
      return;
    Expr lines = floorDiv(tiles.total, *line), step = code.variable(*line);
    EvenParts cut(lines, *line, tile.rows);
    if (4 * cut.shortest < int64_t{3} * tile.rows)
      return;
    rowStride = offset.substitute(lhs.row, code.variable(lines) * *line + step).strideOf(step);
    if (rowStride && rowStride->constant())
      tiles = cut;
    else
      rowStride.reset();
  }

  void cutRows() {
    int64_t l2 = kernel.target.l2Bytes, bytes = bytesOf(lhsType);
    int64_t tileBytes = bytes * tile.rows * std::min(slabDepth().estimate(), depth.estimate());
    int64_t rhsBytes = bytes * depth.estimate() * extentOf(rhs.matrix.column).estimate();
    // If all the panels stay in L2, short blocks keep the left operand in L1 and write whole rows.
    constexpr int64_t kL1Share = 12 << 10, kMostTiles = 48;
    streamsRhs = rhs.form != Form::InPlace || rhsBytes > l2 / 3;
    int64_t fitting = (streamsRhs ? l2 / 2 : kL1Share) / std::max<int64_t>(tileBytes, 1);
    blocks = EvenParts(tiles.count, std::clamp<int64_t>(fitting, 1, streamsRhs ? kMostTiles : 4));
  }

  /// So few rows leave registers free, and use a panel too seldom to repay storing it.
  Val expandsInRegisters() const {
    return rhs.form == Form::Expanded ? code.holds(fewRows() - tiles.total)
                                      : code.constant(DType::Bool, false);
  }
  int64_t fewRows() const { return tile.rows / 2; }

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
                 runLength, stagedStride(slabDepth())},
                stagedLhs);

    Val isLast = code.holds(slab - (slabs - 1));
    Val streamsOnce = rhs.form == Form::InPlace && streamsRhs
                          ? code.holds(1 - tiles.total) & code.holds(tiles.total - 1)
                          : code.constant(DType::Bool, false);
    code.when(
        streamsOnce, [&] { sweepWithOneRow(block, product, start, isLast); },
        [&] { sweep(block, product, start, length, isLast); });
  }

  /// Where the rows of the tile that starts at `begin` are, in a block that starts at `firstRow`.
  std::function<Buffer(int)> rowsFrom(const Expr &begin, const Expr &firstRow) const {
    return [=, this](int row) {
      if (!lhsPlace)
        return advance(code, stagedLhs, (begin + row - firstRow) * stagedStride(slabDepth()));
      Expr offset = lhsPlace->offset.substitute(lhs.column, 0);
      return advance(code, lhsPlace->buffer,
                     rowStride ? offset.substitute(lhs.row, begin) + *rowStride * row
                               : offset.substitute(lhs.row, begin + row));
    };
  }

  Buffer sumsOf(const Block &block, const Expr &panel, const Expr &inBlock) const {
    Expr slot = slabs == 1 ? 0 : (panel - block.firstPanel) * blocks.longest + inBlock;
    return advance(code, sums, slot * tileSize());
  }

  void sweep(const Block &block, TileProduct product, const Expr &start, const Expr &length,
             Val isLast) {
    Expr firstRow = tiles.start(code, block.firstTile);
    code.loop(block.firstPanel, block.endPanel, panels, [&](const Expr &panel) {
      product.panels = {rhs.scratch()};
      code.when(expandsInRegisters(), {},
                [&] { product.panels = {rhs.fetch(panel, start, length)}; });
      auto [nextPanel, nextStart] = panelAfter(block, panel, start);
      forTiles(block, panel, [&](const Expr &number) {
        Expr begin = tiles.start(code, number), end = tiles.start(code, number + 1);
        Expr inBlock = number - block.firstTile;
        product.lhsRow = rowsFrom(begin, firstRow);
        product.result = sumsOf(block, panel, inBlock);
        if (streamsRhs || !batch.empty())
          product.prefetch = rhs.share(nextPanel, nextStart, slabDepth(), inBlock,
                                       blocks.lengthOf(block.firstTile, block.endTile));
        emitTile(product, panel, start, begin, end, isLast);
      });
    });
  }

  /// One row uses each weight once, and waits for memory. That delivers a third more when several
  /// panels are read side by side than when the next is prefetched.
  void sweepWithOneRow(const Block &block, TileProduct product, const Expr &start, Val isLast) {
    int together = std::min(4, tile.rows); // Their sums take the room of one tile's.
    RegisterTile wide{1, tile.vectors * together, tile.lanes};
    product.lhsRow = rowsFrom(0, 0);
    code.loop(ceilDiv(block.endPanel - block.firstPanel, together), [&](const Expr &turn) {
      Expr first = block.firstPanel + turn * together, end = min(first + together, block.endPanel);
      for (int i = 0; i < together; ++i)
        product.panels.push_back(
            rhs.fetch(code.name(code.index(min(first + i, end - 1)), panels), start, 0));
      product.result = sumsOf(block, first, 0);
      product.emit(kernel, wide, EvenParts(1, 1), 1);
      code.when(isLast, [&] {
        code.loop(first, end, panels, [&](const Expr &panel) {
          emitEpilogue(kernel, tile, panel, 0, 1, [&](const Expr &, const Expr &column) {
            return code.load(product.result, (panel - first) * tile.columns() + column);
          });
        });
      });
    });
  }

  void forTiles(const Block &block, const Expr &panel, Code::LoopBody body) {
    Expr first = block.firstTile - panel * block.units;
    code.loop(max(first + block.begin, block.firstTile), min(first + block.end, block.endTile),
              tiles.count, body);
  }

  void emitTile(const TileProduct &product, const Expr &panel, const Expr &start, const Expr &begin,
                const Expr &end, Val isLast) {
    // A short block is over too soon to hide a wait, so it fetches for the next one.
    int64_t ahead = streamsRhs ? 0 : blocks.longest * tile.rows;
    code.when(isLast, [&] { prefetchEpilogue(kernel, tile, panel, begin + ahead, end + ahead); });
    code.when(
        expandsInRegisters(),
        [&] {
          TileProduct direct = product;
          direct.expand = [&](const Expr &row) { return rhs.expand(panel, start + row); };
          direct.emit(kernel, tile, EvenParts(tiles.total, fewRows()), end - begin);
        },
        [&] { product.emit(kernel, tile, tiles, end - begin); });
    code.when(isLast, [&] {
      emitEpilogue(kernel, tile, panel, begin, end, [&](const Expr &row, const Expr &column) {
        return code.load(product.result, row * tile.columns() + column);
      });
    });
  }

  /// The panel that is read next, and where its slab starts.
  std::pair<Expr, Expr> panelAfter(const Block &block, const Expr &panel, const Expr &start) {
    if (!streamsRhs) // The next matrix follows the last panel.
      return {panel + 1, start};
    Val isLast = code.holds(panel + 1 - block.endPanel);
    Val nextSlab =
        select(code.holds(start + slabDepth() - depth), 0, code.index(start + slabDepth()));
    return {
        code.name(select(isLast, code.index(block.firstPanel), code.index(panel + 1)), panels + 1),
        code.name(select(isLast, nextSlab, code.index(start)), depth + 1)};
  }

  CpuKernel &kernel;
  Code &code;
  ArrayRef<Expr> batch;
  Matrix lhs;
  Expr depth;
  RegisterTile tile;
  EvenParts tiles, blocks;
  Panels rhs;
  Expr panels, slabs;
  DType lhsType, sumType; // As the microkernel has them.
  int64_t runLength = 1, runsInSlab = 1;
  bool streamsRhs = false;
  std::optional<Evaluator::Place> lhsPlace;
  std::optional<Expr> rowStride; // Within each tile, if the algebra cannot see it.
  Buffer sums, stagedLhs;
};

} // namespace

void emitMatmul(CpuKernel &kernel, MatmulOp op) { MatmulEmitter(kernel, op).emit(); }

} // namespace plait
