// Softmax and the norms: a tensor divided by a statistic of itself. A broadcast keeps every axis in
// its place, so matchers look through one. A reshape may not, so it ends the match.
#include "ir/Literals.h"
#include "passes/Recognize.h"

namespace plait {
namespace {

Value unbroadcast(Value value) {
  Value input = inputOf<BroadcastOp>(value);
  return input ? input : value;
}

struct Quotient {
  Value dividend, divisor;
};

/// `a / b`, or `a * (1 / b)` in either order.
Quotient matchQuotient(Operation *op) {
  if (auto div = dyn_cast<DivOp>(op))
    return {div.getLhs(), unbroadcast(div.getRhs())};
  if (isa<MulOp>(op))
    for (unsigned side : {0, 1})
      if (auto div = producer<DivOp>(unbroadcast(op->getOperand(side)));
          div && matchSplat(div.getLhs()) == 1)
        return {op->getOperand(1 - side), unbroadcast(div.getRhs())};
  return {};
}

ReduceOp matchReduce(Value value, Combiner combiner) {
  auto reduce = producer<ReduceOp>(unbroadcast(value));
  return reduce && reduce.getCombiner() == combiner ? reduce : ReduceOp();
}

Expr countReduced(ReduceOp op) { return product(permuted(shapeOf(op.getInput()), op.getAxes())); }

/// The sum that `value` divides by its number of terms.
ReduceOp matchMean(Value value) {
  value = unbroadcast(value);
  if (auto [scaled, factor] = matchScaled(value); scaled) {
    ReduceOp sum = matchReduce(scaled, Combiner::Add);
    auto count = static_cast<double>(sum ? countReduced(sum).constant().value_or(0) : 0);
    return isRounded(factor * count, 1, dtypeOf(value)) ? sum : ReduceOp();
  }
  ReduceOp sum = matchReduce(inputOf<DivOp>(value), Combiner::Add);
  if (!sum)
    return {};
  auto size = producer<SizeOp>(inputOf<CastOp>(unbroadcast(producer<DivOp>(value).getRhs())));
  return size && size.getValue() == countReduced(sum) ? sum : ReduceOp();
}

/// The x of `x - statistic(x)`, where the statistic is taken along `axes`.
Value matchShifted(Value value, ArrayRef<int64_t> axes, ReduceOp (*matchStatistic)(Value)) {
  auto sub = producer<SubOp>(value);
  ReduceOp reduce = sub ? matchStatistic(sub.getRhs()) : ReduceOp();
  return reduce && reduce.getInput() == sub.getLhs() && reduce.getAxes() == axes
             ? Value(sub.getLhs())
             : Value();
}

/// `value + number` in either order.
WithNumber matchOffset(Value sum) {
  if (auto add = producer<AddOp>(unbroadcast(sum)))
    for (unsigned side : {0, 1})
      if (std::optional<double> number = matchSplat(add->getOperand(side)))
        return {add->getOperand(1 - side), *number};
  return {};
}

} // namespace

void recognizeSoftmax(mlir::ImplicitLocOpBuilder &builder, Operation *op) {
  auto [powers, total] = matchQuotient(op);
  ReduceOp sum = matchReduce(total, Combiner::Add);
  if (!sum || sum.getInput() != powers || sum.getAxes().size() != 1)
    return;
  Value x = matchShifted(inputOf<ExpOp>(powers), sum.getAxes(),
                         [](Value value) { return matchReduce(value, Combiner::Max); });
  if (x && absorb(builder, op->getResult(0), x))
    op->replaceAllUsesWith(SoftmaxOp::create(builder, x, sum.getAxes().front()));
}

void recognizeNorm(mlir::ImplicitLocOpBuilder &builder, Operation *op) {
  auto [y, deviation] = matchQuotient(op);
  auto [variance, epsilon] = matchOffset(inputOf<SqrtOp>(deviation));
  ReduceOp sum = matchMean(variance);
  auto square = producer<MulOp>(sum ? Value(sum.getInput()) : Value());
  if (!square || square.getLhs() != y || square.getRhs() != y)
    return;
  // If the centered values have other users, what follows them is still an RMS norm.
  for (Value x : {matchShifted(y, sum.getAxes(), matchMean), y})
    if (x && absorb(builder, op->getResult(0), x))
      return op->replaceAllUsesWith(NormOp::create(builder, x, sum.getAxes(), epsilon, x != y));
}

} // namespace plait
