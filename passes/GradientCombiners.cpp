// The gradients of the ops that take a combiner: reduce, scan and scatter.
#include "passes/Gradient.h"

namespace plait::differentiation {
namespace {

/// Each element's row-major position.
Formula positionsIn(Builder &builder, const Shape &shape) {
  return Formula(builder, IotaOp::create(builder, product(shape))).reshape(shape);
}

Formula scan(Combiner combiner, Formula x, int64_t axis) {
  return x.with(ScanOp::create(x.getBuilder(), combiner, x, axis));
}

Formula sumOfFollowing(Formula x, int64_t axis) {
  return scan(Combiner::Add, x.flip(axis), axis).flip(axis);
}

/// result[i] is the product of the elements before `i`.
Formula productOfPrevious(Formula x, int64_t axis) {
  Formula shifted = x.padAxis(axis, 1, 0, 0, 1).sliceAxis(axis, 0, x.shape()[axis]);
  return scan(Combiner::Mul, shifted, axis);
}

/// It does not divide, so zeros are no special case.
Formula productOfOthers(Formula x, ArrayRef<int64_t> axes) {
  std::vector<int64_t> kept = axesFrom(0, x.rank());
  llvm::erase_if(kept, [&](int64_t axis) { return llvm::is_contained(axes, axis); });
  std::vector<int64_t> order = joined<int64_t>({kept, axes});
  Formula rows = x.permute(order).reshape(
      joined<Expr>({permuted(x.shape(), kept), product(permuted(x.shape(), axes))}));
  int64_t last = rows.rank() - 1;
  Formula others =
      productOfPrevious(rows, last) * productOfPrevious(rows.flip(last), last).flip(last);
  return others.reshape(permuted(x.shape(), order)).permute(inverted(order));
}

/// Solves t[i] = g[i] + x[i + 1] t[i + 1], by doubling the distance that each element has covered.
Formula solveRecurrence(Formula g, Formula x, int64_t axis, int64_t length) {
  auto ahead = [&](Formula values, int64_t distance) {
    return values.padAxis(axis, 0, distance).sliceAxis(axis, distance, length);
  };
  Formula factors = ahead(x, 1);
  for (int64_t distance = 1; distance < length; distance *= 2) {
    g = g + factors * ahead(g, distance);
    factors = factors * ahead(factors, distance);
  }
  return g;
}

/// The cotangent of the factors `x` of some products. `weigh` gives, for each factor, the sum of
/// `product * cotangent` over the products that it is part of. Only the first zero of a product has
/// a gradient.
Formula divideOut(Formula x, Formula isZero, Formula isFirstZero,
                  llvm::function_ref<Formula(Formula)> weigh) {
  Formula one = x.filled(1);
  return isFirstZero.select(weigh(isFirstZero.select(one, x)), weigh(x) / isZero.select(one, x));
}

Formula backCumulativeProduct(Formula g, Formula x, int64_t axis) {
  if (std::optional<int64_t> length = x.shape()[axis].constant())
    return productOfPrevious(x, axis) * solveRecurrence(g, x, axis, *length);
  Formula isZero = x.equals(x.filled(0));
  Formula zeros = scan(Combiner::Add, isZero.cast(DType::I64), axis);
  return divideOut(x, isZero, isZero.apply<AndOp>(zeros.equals(zeros.filled(1))), [&](Formula x) {
    return sumOfFollowing(g * scan(Combiner::Mul, x, axis), axis);
  });
}

/// Each cotangent goes to the last element so far that attains the extreme.
Value backCumulativeExtreme(const Step &s, int64_t axis) {
  Formula passedOver = s.x().equals(s.y()).apply<NotOp>().apply<AndOp>(s.x().isNumber());
  Formula positions = positionsIn(s.builder, s.x().shape());
  Formula sources = scan(Combiner::Max, passedOver.select(positions.filled(0), positions), axis);
  Formula zeros = s.g().reshape({product(s.x().shape())}).filled(0);
  return ScatterOp::create(s.builder, Combiner::Add, zeros, s.g(), mlir::ValueRange(sources),
                           int64_t{0});
}

/// Gathers and scatters with the indices of one scatter.
class Indexer {
public:
  Indexer(Builder &builder, ScatterOp op) : builder(builder), op(op) {}

  Formula gather(Formula x) { return x.apply<GatherOp>(op.getIndices(), op.getAxis()); }

  Formula scatter(Combiner combiner, Formula x, Value updates) {
    return x.with(ScatterOp::create(builder, combiner, x, updates, op.getIndices(), op.getAxis()));
  }

  /// Whether no later update goes to the same element.
  Formula isLast() {
    Shape targets(shapeOf(op).size(), 1);
    auto indexed = ArrayRef(shapeOf(op)).slice(op.getAxis(), op.getIndices().size());
    llvm::copy(indexed, targets.begin() + op.getAxis());
    Formula none = positionsIn(builder, targets).filled(0);
    Formula turns = positionsIn(builder, gather(none).shape());
    return gather(scatter(Combiner::Replace, none, turns)).equals(turns).broadcast(updated());
  }

  /// Whether an update is the first of those `chosen` for its element.
  Formula isFirstOf(Formula chosen) {
    Formula turns = positionsIn(builder, updated()), never = turns.scalar(product(updated()));
    Formula first = scatter(Combiner::Min, never.broadcast(shapeOf(op)),
                            chosen.select(turns, never.broadcast(updated())));
    return gather(first).equals(turns);
  }

private:
  const Shape &updated() { return shapeOf(op.getUpdates()); }

  Builder &builder;
  ScatterOp op;
};

} // namespace

Cotangents backReduce(const Step &s) {
  auto op = cast<ReduceOp>(s.op);
  if (op.getCombiner() == Combiner::Add)
    return {s.g().broadcast(s.x().shape())};
  if (op.getCombiner() == Combiner::Mul)
    return {productOfOthers(s.x().widened(), op.getAxes()) * s.g().widened()};
  Formula attains = s.x().equals(s.y()), g = s.g().widened();
  Formula share = g / attains.cast(g.dtype()).sum(op.getAxes());
  return {share.broadcast(attains.shape()).where(attains, 0)};
}

Cotangents backScan(const Step &s) {
  auto op = cast<ScanOp>(s.op);
  if (op.getCombiner() == Combiner::Add)
    return {sumOfFollowing(s.g(), op.getAxis())};
  if (op.getCombiner() == Combiner::Mul)
    return {backCumulativeProduct(s.g().widened(), s.x().widened(), op.getAxis())};
  return {backCumulativeExtreme(s, op.getAxis())};
}

Cotangents backScatter(const Step &s) {
  auto op = cast<ScatterOp>(s.op);
  Indexer at(s.builder, op);
  Formula input = s.x(0), updates = s.x(1), g = s.g();
  if (op.getCombiner() == Combiner::Add)
    return {g, at.gather(g)};
  if (op.getCombiner() == Combiner::Replace)
    return {at.scatter(Combiner::Replace, g, updates.filled(0)),
            at.gather(g).where(at.isLast(), 0)};
  if (op.getCombiner() == Combiner::Mul) {
    Formula isZero = updates.equals(updates.filled(0));
    auto weigh = [&](Formula x) { return at.gather(g * at.scatter(Combiner::Mul, input, x)); };
    return {at.scatter(Combiner::Mul, g, updates),
            divideOut(updates, isZero, at.isFirstOf(isZero), weigh)};
  }
  Formula stays = input.equals(s.y()), wins = updates.equals(at.gather(s.y())), wide = g.widened();
  Formula share =
      wide / at.scatter(Combiner::Add, stays.cast(wide.dtype()), wins.cast(wide.dtype()));
  return {share.where(stays, 0), at.gather(share).where(wins, 0)};
}

} // namespace plait::differentiation
