// The GPU's schedule for attention on halves. A block takes a tile of one head's queries, 16 for
// each warp, and streams keys and values past them. Scores never leave registers: a warp keeps the
// largest score of each row so far, and rescales its sums whenever that grows.
#include "codegen/LoopNest.h"
#include "codegen/cuda/WarpSums.h"

#include <numbers>

namespace plait::cuda {
namespace {

constexpr int kSide = TensorCoreSums::kSide;
/// The bits in which the ids of the four threads that share a row differ.
constexpr int kQuad = 3;

/// The smallest tile that covers `size`, or else `most`.
int tileFor(const Expr &size, int most = INT_MAX) {
  return static_cast<int>(
      llvm::PowerOf2Ceil(std::clamp<int64_t>(size.constant().value_or(most), kSide, most)));
}

/// For each of a thread's two rows, the combination of its two elements of a fragment.
Val combineColumns(Combiner combiner, Val fragment) {
  SmallVector<Val> x = splitLanes(fragment);
  return combine(combiner, joinLanes({x[0], x[2]}), joinLanes({x[1], x[3]}));
}

/// A fragment that repeats a value for each of a thread's two rows.
Val spreadOverColumns(Val rows) {
  SmallVector<Val> x = splitLanes(rows);
  return joinLanes({x[0], x[0], x[1], x[1]});
}

class AttentionEmitter {
public:
  AttentionEmitter(GpuKernel &kernel, AttentionOp op)
      : kernel(kernel), code(kernel.code), op(op), batch(ArrayRef(kernel.plan.point).drop_back(2)),
        query(code, op.getQuery(), batch), key(code, op.getKey(), batch),
        value(Matrix(code, op.getValue(), batch).transposed()),
        peaks(splat(code.constant(DType::F32, -INFINITY), 2)),
        totals(splat(code.constant(DType::F32, 0), 2)) {}

  void emit() {
    constexpr int kLongestTile = 64;
    queries.size = tileFor(extentOf(query.row), kLongestTile);
    keys.size = tileFor(extentOf(key.row), kLongestTile);
    Span depth{0, tileFor(extentOf(query.column))};
    Span columns{0, tileFor(extentOf(value.row))};
    Shape grid{product(extentsOf(batch)), ceilDiv(extentOf(query.row), queries.size)};
    kernel.setGrid(product(grid), queries.size / kSide * kWarp);
    kernel.launch.describe("attention on tensor cores in tiles of {} queries x {} keys",
                           queries.size, keys.size);

    Index tile = kernel.split(kernel.block, grid);
    Index place = kernel.split(kernel.thread, {queries.size / kSide, kWarp});
    Expr step = variablesOver(ceilDiv(extentOf(key.row), keys.size), "step").front();
    defineFlat(code, batch, tile[0]);
    queries.first = tile[1] * queries.size;
    keys.first = step * keys.size;
    warpRow = place[0] * kSide;

    TileLoader loader(kernel, query, queries, depth);
    SharedTile queryTile = loader.tileIn(kernel.shared(loader.dtype(), loader.size()));
    code.when(code.holds(extentOf(step) - 1), [&] { loader.load(queryTile); });
    TensorCoreSums sums(kernel, place[1], kSide, columns.size);
    streamTiles(kernel, step, {kernel, key, keys, depth}, {kernel, value, columns, keys},
                [&](const SharedTile &keyTile, const SharedTile &valueTile) {
                  TensorCoreSums scores(kernel, place[1], kSide, keys.size);
                  scores.add(queryTile.from(warpRow, 0), keyTile, depth.size);
                  addWeighted(sums, weigh(mask(scores), sums), valueTile);
                });
    normalize(sums);
    emitEpilogue(kernel, queries, columns, 1,
                 [&](const SharedTile &to) { sums.spill(to.from(warpRow, 0)); });
  }

private:
  /// The fragments of scores, with scale, bias and mask applied. Those past the last key are -inf.
  SmallVector<Val> mask(const TensorCoreSums &products) {
    SmallVector<Val> fragments;
    for (auto [number, fragment] : llvm::enumerate(products.fragments)) {
      SmallVector<Val> scores = splitLanes(fragment.get());
      for (int i = 0; i < 4; ++i)
        scores[i] = scoreOf(scores[i], queries.first + warpRow + products.rowOf(number, i),
                            keys.first + products.columnOf(number, i));
      fragments.push_back(joinLanes(scores));
    }
    return fragments;
  }

  Val scoreOf(Val product, const Expr &row, const Expr &column) {
    Index index = batch;
    index.insert(index.end(), {query.row, key.row});
    Val score;
    code.scope([&] {
      code.define(query.row, kernel.clamp(row, extentOf(query.row)));
      code.define(key.row, kernel.clamp(column, extentOf(key.row)));
      score = fma(product, op.getScale(), widen(kernel.evaluator.evaluate({op.getBias(), index})));
      score = select(kernel.evaluator.evaluate({op.getKeep(), index}), score, op.getFill());
    });
    // Rounding is how a large bias swallows the scores of a masked row.
    return select(code.holds(extentOf(key.row) - 1 - column), widen(convert(score, op.getDtype())),
                  -INFINITY);
  }

  /// Turns scores into weights, and brings `sums` and `totals` to the same scale.
  SmallVector<Val> weigh(SmallVector<Val> fragments, const TensorCoreSums &sums) {
    Val highest = fragments.front();
    for (Val fragment : fragments)
      highest = intrinsic(llvm::Intrinsic::maxnum, {highest, fragment}); // NaN shows in the total.
    Val peak =
        max(peaks.get(),
            kernel.combineThreads(Combiner::Max, combineColumns(Combiner::Max, highest), kQuad));
    Val base = select(equal(peak, -INFINITY), 0, peak);
    Val decay = exp(peaks.get() - base);
    peaks.set(peak);
    for (const Slot &sum : sums.fragments)
      sum.set(sum.get() * spreadOverColumns(decay));
    totals.set(totals.get() * decay);
    for (Val &fragment : fragments) {
      fragment = exp(fragment - spreadOverColumns(base));
      totals.set(totals.get() + combineColumns(Combiner::Add, fragment));
    }
    return fragments;
  }

  Val exp(Val x) {
    return joinLanes(llvm::map_to_vector(splitLanes(x * std::numbers::log2e), [&](Val lane) {
      return kernel.gpu.approximateExp2(lane);
    }));
  }

  /// Two fragments of weights, as halves, are just what a thread holds of a left operand.
  void addWeighted(TensorCoreSums &sums, ArrayRef<Val> weights, const SharedTile &values) {
    llvm::IRBuilder<> &builder = code.builder();
    for (int first = 0; first < keys.size; first += kSide) {
      Val halves = convert(joinLanes(weights.slice(first / TensorCoreSums::kFragmentColumns, 2)),
                           values.buffer.dtype);
      llvm::Type *words = registerType(builder.getContext(), DType::U32, 4);
      sums.addStep(Val(builder, builder.CreateBitCast(halves.ir(), words), DType::U32),
                   values.from(0, first));
    }
  }

  /// A total is 0 if all of a row's scores are -inf, and then, as if it is NaN, every weight is
  /// NaN. A row without keys has no weights at all.
  void normalize(const TensorCoreSums &sums) {
    Val total = spreadOverColumns(kernel.combineThreads(Combiner::Add, totals.get(), kQuad));
    Val isZero = op.getZeroNans() ? ~(total > 0) : code.holds(-extentOf(key.row));
    Val scale = 1 / total;
    for (const Slot &sum : sums.fragments)
      sum.set(select(isZero, 0, sum.get() * scale));
  }

  GpuKernel &kernel;
  Code &code;
  AttentionOp op;
  ArrayRef<Expr> batch;
  Matrix query, key, value;
  Span queries{}, keys{};
  Expr warpRow;
  Slot peaks, totals; // For this thread's two rows. The totals cover only its own columns.
};

} // namespace

void emitAttention(GpuKernel &kernel, AttentionOp op) { AttentionEmitter(kernel, op).emit(); }

} // namespace plait::cuda
