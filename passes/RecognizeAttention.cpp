// Attention is matched backwards from its second product:
//
//   matmul -> scales? -> + bias? -> select? -> softmax -> guard against NaN? -> matmul
//
// Any step may regroup the batch axes.
#include "ir/Literals.h"
#include "passes/Recognize.h"

#include <cmath>

namespace plait {
namespace {

/// The sizes of one matrix of a batch.
ArrayRef<Expr> matrixShape(Value value) { return ArrayRef(shapeOf(value)).take_back(2); }

Value skipRegrouping(Value value) {
  Value input = inputOf<ReshapeOp>(value);
  return input && matrixShape(input) == matrixShape(value) ? input : value;
}

/// A select between a value and a number.
struct Mask {
  Value kept, condition;
  bool keepsIfTrue = true;
  double fill = 0;
};

/// `value` itself is kept, without a condition, if it is no such select.
Mask matchMask(Value value) {
  if (auto select = producer<SelectOp>(value)) {
    if (std::optional<double> fill = matchSplat(select.getOnFalse()))
      return {select.getOnTrue(), select.getCondition(), true, *fill};
    if (std::optional<double> fill = matchSplat(select.getOnTrue()))
      return {select.getOnFalse(), select.getCondition(), false, *fill};
  }
  return {value, {}};
}

bool zeroesNans(const Mask &mask) {
  auto test = producer<CompareOp>(mask.condition);
  return test && test.getLhs() == mask.kept && test.getRhs() == mask.kept && mask.fill == 0 &&
         test.getPredicate() == (mask.keepsIfTrue ? Predicate::Eq : Predicate::Ne);
}

/// The input of a softmax along the last axis. One on halves may be written in f32, between casts.
Value matchSoftmax(Value weights) {
  Value wide = isHalf(dtypeOf(weights)) ? inputOf<CastOp>(weights) : Value();
  auto softmax = producer<SoftmaxOp>(wide ? wide : weights);
  if (!softmax || softmax.getAxis() != typeOf(softmax).getRank() - 1)
    return {};
  if (!wide)
    return softmax.getInput();
  return dtypeOf(wide) == DType::F32 ? inputOf<CastOp>(softmax.getInput()) : Value();
}

/// `scale * product + bias`
struct Scores {
  MatmulOp product;
  double scale = 1;
  Value bias;
};

Scores matchScaledProduct(Value value) {
  Scores scores;
  for (value = skipRegrouping(value); value.hasOneUse();) {
    auto [unscaled, factor] = matchScaled(value);
    if (!unscaled)
      break;
    scores.scale *= factor;
    value = skipRegrouping(unscaled);
  }
  scores.product = producer<MatmulOp>(value);
  return scores;
}

Scores matchScores(Value value) {
  if (auto add = producer<AddOp>(skipRegrouping(value)))
    for (unsigned side : {0, 1})
      if (Scores scores = matchScaledProduct(add->getOperand(side)); scores.product)
        return {scores.product, scores.scale, add->getOperand(1 - side)};
  return matchScaledProduct(value);
}

bool isUsableScale(double scale) { return std::isnormal(static_cast<float>(scale)); }

/// `operand` without the factors that only it sees, above views or below. They go into `scale`.
Value withoutScales(mlir::OpBuilder &builder, Value operand, double &scale) {
  SmallVector<Operation *> views, viewsBelowScale;
  Value source = operand;
  for (Value value = operand; value.hasOneUse();) {
    Operation *op = value.getDefiningOp();
    if (auto [unscaled, factor] = matchScaled(value); unscaled && isUsableScale(scale * factor)) {
      scale *= factor;
      source = value = unscaled;
      viewsBelowScale.append(std::exchange(views, {}));
    } else if (op && op->hasTrait<View>() && op->getNumOperands() == 1) {
      views.push_back(op);
      value = op->getOperand(0);
    } else {
      break;
    }
  }
  for (Operation *view : llvm::reverse(viewsBelowScale)) {
    Operation *copy = builder.clone(*view);
    copy->setOperand(0, source);
    source = copy->getResult(0);
  }
  return source;
}

Formula createAttention(mlir::ImplicitLocOpBuilder &builder, Scores scores, const Mask &mask,
                        bool zeroNans, Value values) {
  Formula product(builder, scores.product), value(builder, values);
  Formula query(builder, withoutScales(builder, scores.product.getLhs(), scores.scale));
  Formula key(builder, withoutScales(builder, scores.product.getRhs(), scores.scale));
  Formula bias = scores.bias ? value.with(scores.bias) : product.filled(-0.0);
  Formula keep = mask.condition ? value.with(mask.condition) : product.filled(1, DType::Bool);
  if (!mask.keepsIfTrue)
    keep = keep.apply<NotOp>();

  // With the most batch axes, masks stay plain broadcasts and heads plain permutes.
  Formula finest = std::ranges::max({bias, keep, query, value}, {}, &Formula::rank);
  auto regrouped = [&](Formula x) {
    return x.reshape(joined<Expr>({ArrayRef(finest.shape()).drop_back(2), matrixShape(x)}));
  };
  auto [q, k, v, b, m] = std::array{regrouped(query), regrouped(key.swapLastAxes()),
                                    regrouped(value), regrouped(bias), regrouped(keep)};
  return q.apply<AttentionOp>(k, v, b, m, scores.scale, mask.fill, zeroNans, value.dtype());
}

} // namespace

void recognizeAttention(mlir::ImplicitLocOpBuilder &builder, Operation *op) {
  auto result = dyn_cast<MatmulOp>(op);
  if (!result)
    return;
  Mask guard = matchMask(skipRegrouping(result.getLhs()));
  Value logits = matchSoftmax(skipRegrouping(guard.kept));
  if (!logits || (guard.condition && !zeroesNans(guard)))
    return;
  Mask mask = matchMask(skipRegrouping(logits));
  Scores scores = matchScores(mask.kept);
  if (!scores.product || !isUsableScale(scores.scale))
    return;
  Value query = scores.product.getLhs(), key = scores.product.getRhs(), value = result.getRhs();
  if (llvm::all_equal({dtypeOf(query), dtypeOf(logits), dtypeOf(value), dtypeOf(result)}) &&
      absorb(builder, result, {query, key, value, scores.bias, mask.condition}))
    result.replaceAllUsesWith(Value(
        createAttention(builder, scores, mask, zeroesNans(guard), value).reshape(shapeOf(result))));
}

} // namespace plait
