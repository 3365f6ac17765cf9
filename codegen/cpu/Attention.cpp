// The CPU's schedule for attention. A thread stages one head's keys and values as panels, then
// takes a tile of queries at a time through scores, softmax and the weighted sum, all within its
// caches. A lone query, as in a step of decoding, reads the keys and values where they are.
#include "codegen/LoopNest.h"
#include "codegen/Math.h"
#include "codegen/cpu/Tiles.h"

namespace plait {
namespace {

class AttentionEmitter {
public:
  AttentionEmitter(CpuKernel &kernel, AttentionOp op)
      : kernel(kernel), code(kernel.code), op(op), batch(ArrayRef(kernel.plan.point).drop_back(2)),
        query(code, op.getQuery(), batch), key(Matrix(code, op.getKey(), batch).transposed()),
        value(code, op.getValue(), batch), depth(extentOf(key.row)), keys(extentOf(key.column)),
        tile(RegisterTile::choose(kernel.target, extentOf(query.row), extentOf(value.column))),
        tiles(extentOf(query.row), tile.rows), keyPanels(ceilDiv(keys, tile.columns())),
        valuePanels(ceilDiv(extentOf(value.column), tile.columns())),
        stride(keyPanels * tile.columns()) {}

  void emit() {
    kernel.launch.describe("attention in register tiles of {} queries x {}; keys and values staged",
                           tile.rows, tile.columns());
    Expr heads = product(extentsOf(batch)), width = tile.columns();
    kernel.setCycles(floorDiv(heads * tiles.total * keys * (depth + valuePanels * width + 32),
                              int64_t{2} * tile.lanes));
    stagedKeys = kernel.scratch(DType::F32, keyPanels * depth * width);
    stagedValues = kernel.scratch(DType::F32, valuePanels * keys * width);
    stagedQueries = kernel.scratch(DType::F32, depth * tile.rows);
    scores = kernel.scratch(DType::F32, stride * tile.rows);
    scales = kernel.scratch(DType::F32, tile.rows);
    sums = kernel.scratch(DType::F32, width * max(tile.rows, valuePanels));

    kernel.forStretches(heads, tiles.count, tiles.count, [&](auto &head, auto &begin, auto &end) {
      defineFlat(code, batch, head);
      code.when(~isLone(), [&] { stageHead(); });
      code.loop(begin, end, tiles.count, [&](const Expr &number) {
        emitTile(tiles.start(code, number), tiles.start(code, number + 1));
      });
    });
  }

private:
  Buffer keyPanel(const Expr &panel) {
    return advance(code, stagedKeys, panel * depth * tile.columns());
  }
  Buffer valuePanel(const Expr &panel) {
    return advance(code, stagedValues, panel * keys * tile.columns());
  }

  Val isLone() {
    bool keysAreRows = readsTransposed(footprintOf(key.element), key.column, key.row);
    return code.holds(keysAreRows ? 1 - tiles.total : -1);
  }

  void stageHead() {
    code.loop(keyPanels, [&](const Expr &panel) {
      stagePanel(kernel, key, tile, panel, 0, depth, keyPanel(panel));
    });
    code.loop(valuePanels, [&](const Expr &panel) {
      stagePanel(kernel, value, tile, panel, 0, keys, valuePanel(panel));
    });
  }

  void scoreTile(const Expr &rows) {
    code.loop(0, ceilDiv(live, tile.columns()), keyPanels, [&](const Expr &panel) {
      TileProduct product;
      product.lhsRow = [&](int row) { return advance(code, stagedQueries, depth * row); };
      product.panels = {keyPanel(panel)};
      product.runLength = depth;
      product.result = advance(code, scores, panel * tile.columns());
      product.resultStride = stride;
      product.emit(kernel, tile, tiles, rows);
    });
  }

  void scoreLoneQuery() {
    int lanes = 2 * tile.lanes;
    code.loop(0, live, keys, [&](const Expr &number) {
      code.define(key.column, number);
      Slot sum(splat(code.constant(DType::F32, 0), lanes));
      code.forLanes(depth, lanes, [&](const Expr &feature) {
        code.define(key.row, feature);
        auto whole = [&](Val part) { return padLanes(code.onlyActive(part, 0), lanes, 0); };
        sum.set(fma(whole(code.load(stagedQueries, feature)),
                    whole(widen(kernel.evaluator.evaluate(key.element))), sum.get()));
      });
      code.store(scores, number, combineLanes(Combiner::Add, sum.get()));
    });
  }

  /// Leaves the whole row in `sums`.
  void weighForLoneQuery() {
    code.forLanes(extentOf(value.column), 8 * tile.lanes, [&](const Expr &column) {
      code.define(value.column, column);
      Slot sum(splat(code.constant(DType::F32, 0), code.lanes()));
      code.loop(0, live, keys, [&](const Expr &number) {
        code.define(value.row, number);
        sum.set(fma(code.load(scores, number), widen(kernel.evaluator.evaluate(value.element)),
                    sum.get()));
      });
      code.store(sums, column, sum.get());
    });
  }

  void emitTile(const Expr &begin, const Expr &end) {
    stageRows(kernel, query, {begin, end, 0, 1, depth, depth}, stagedQueries);
    live = countLiveKeys(begin, end);
    code.when(isLone(), [&] { scoreLoneQuery(); }, [&] { scoreTile(end - begin); });

    // Each step is a loop of its own, so that the rows' horizontal reductions overlap.
    code.loop(begin, end, tiles.total, [&](const Expr &row) { maskRow(row, row - begin); });
    code.loop(end - begin, [&](const Expr &row) { exponentiateRow(row); });

    code.when(isLone(), [&] { weighForLoneQuery(); });
    code.loop(valuePanels, [&](const Expr &panel) {
      TileProduct product;
      product.lhsRow = [&](int row) { return advance(code, scores, stride * row); };
      product.panels = {valuePanel(panel)};
      product.runLength = live;
      product.result =
          advance(code, sums,
                  code.name(select(isLone(), code.index(panel), 0), valuePanels) * tile.columns());
      product.resultStride = tile.columns();
      code.when(~isLone(), [&] { product.emit(kernel, tile, tiles, end - begin); });
      emitEpilogue(kernel, tile, panel, begin, end, [&](const Expr &row, const Expr &column) {
        return code.load(product.result, row * tile.columns() + column) * code.load(scales, row);
      });
    });
  }

  Element scoreOperand(Value operand) const {
    Element element{operand, batch};
    element.index.insert(element.index.end(), {query.row, key.column});
    return element;
  }

  /// Runs `body` on vector number `vector` of the keys.
  void onKeys(const Expr &vector, Code::LoopBody body) {
    code.onVector(vector, keys, softmaxLanes(), [&](const Expr &column) {
      code.define(key.column, column);
      body(column);
    });
  }

  /// The number of keys, less the vectors at the end that the mask sets to -inf for all these
  /// queries, as a causal one does. The first vector stays, to give a row of -inf its NaN.
  Expr countLiveKeys(const Expr &begin, const Expr &end) {
    Expr vectors = ceilDiv(keys, softmaxLanes());
    Slot count(code.index(vectors)), isLive(code.constant(DType::Bool, false));
    auto look = [&](const Expr &) {
      code.loop(begin, end, tiles.total, [&](const Expr &row) {
        code.define(query.row, row);
        Val added =
            select(kernel.evaluator.evaluate(scoreOperand(op.getKeep())),
                   widen(kernel.evaluator.evaluate(scoreOperand(op.getBias()))), op.getFill());
        isLive.set(isLive.get() | any(code.onlyActive(~equal(added, -INFINITY), false)));
      });
    };
    code.loopWhile([&] { return (count.get() > 1) & ~isLive.get(); },
                   [&] {
                     onKeys(code.name(count.get() - 1, vectors), look);
                     count.set(select(isLive.get(), count.get(), count.get() - 1));
                   });
    return code.name(min(count.get() * softmaxLanes(), code.index(keys)), keys + 1);
  }

  int softmaxLanes() const { return tile.lanes * (tile.vectors % 2 == 0 ? 2 : 1); }

  /// Applies the scale, bias and mask, and leaves the row's largest score in `scales`. Positions
  /// past the last key get -inf.
  void maskRow(const Expr &row, const Expr &inTile) {
    int lanes = softmaxLanes();
    Val lowest = code.constant(DType::F32, -INFINITY);
    Slot peak(splat(lowest, lanes));
    code.define(query.row, row);
    code.loop(0, ceilDiv(live, lanes), ceilDiv(keys, lanes), [&](const Expr &vector) {
      onKeys(vector, [&](const Expr &column) {
        Val score = fma(code.load(scores, inTile * stride + column), op.getScale(),
                        widen(kernel.evaluator.evaluate(scoreOperand(op.getBias()))));
        score = select(kernel.evaluator.evaluate(scoreOperand(op.getKeep())), score, op.getFill());
        score = widen(convert(score, op.getDtype()));
        score = padLanes(code.onlyActive(score, lowest), lanes, lowest);
        peak.set(select(peak.get() > score, peak.get(), score)); // A NaN shows in the sum anyway.
        code.onLanes(inTile * stride + vector * lanes, lanes, lanes,
                     [&](const Expr &offset) { code.store(scores, offset, score); });
      });
    });
    code.store(scales, inTile, combineLanes(Combiner::Max, peak.get()));
  }

  /// Turns scores into weights, and leaves the inverse of their sum in `scales`.
  void exponentiateRow(const Expr &row) {
    int lanes = softmaxLanes();
    Val peak = code.load(scales, row), zero = code.constant(DType::F32, 0);
    Slot sum(splat(zero, lanes));
    auto forScores = [&](Code::LoopBody body) {
      code.loop(ceilDiv(live, lanes), [&](const Expr &vector) {
        code.onLanes(row * stride + vector * lanes, lanes, lanes, body);
      });
    };
    forScores([&](const Expr &offset) {
      Val weight = math::expOfNonPositive(code, code.load(scores, offset) - peak);
      code.store(scores, offset, weight);
      sum.set(sum.get() + weight);
    });
    // The sum is at least 1, unless there are no keys. If it is NaN, so is every weight.
    Val total = combineLanes(Combiner::Add, sum.get());
    code.store(scales, row, 1 / max(total, 1));
    if (op.getZeroNans())
      code.when(isNan(total), [&] {
        forScores([&](const Expr &offset) { code.store(scores, offset, zero); });
        code.store(scales, row, zero);
      });
  }

  CpuKernel &kernel;
  Code &code;
  AttentionOp op;
  ArrayRef<Expr> batch;
  Matrix query, key, value;
  Expr depth, keys;
  RegisterTile tile;
  EvenParts tiles;
  Expr keyPanels, valuePanels;
  Expr stride; // Between rows of scores.
  Expr live;   // The keys that matter to the current tile.
  Buffer stagedKeys, stagedValues, stagedQueries, scores, scales, sums;
};

} // namespace

void emitAttention(CpuKernel &kernel, AttentionOp op) { AttentionEmitter(kernel, op).emit(); }

} // namespace plait
