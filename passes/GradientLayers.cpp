// The gradients of contractions, softmax and norms. What they compute again of the forward pass is
// written as decomposition writes it, so that the two merge.
#include "passes/Decompose.h"
#include "passes/Gradient.h"

namespace plait::differentiation {
namespace {

bool isMatrixOfWindows(Value matrix) {
  Operation *op = matrix.getDefiningOp();
  while (llvm::isa_and_present<ReshapeOp, PermuteOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return llvm::isa_and_present<UnfoldOp>(op);
}

/// The transpose of `a`, times `b`. A transposed operand is slower to read, so of two tall ones it
/// is the narrower that is turned. Windows never are, which makes a convolution's weight gradient
/// 1.6 times as fast, and leaves its output channels first, as the weights have them.
Formula contractRows(Formula a, Formula b) {
  int64_t rows = typeOf(a).getSize(-2).estimate(), width = a.shape().back().estimate();
  if (isMatrixOfWindows(a) || (rows >= 4 * width && width > b.shape().back().estimate()))
    return b.swapLastAxes().apply<MatmulOp>(a, a.dtype()).swapLastAxes();
  return a.swapLastAxes().apply<MatmulOp>(b, b.dtype());
}

/// The cotangents of both operands of a matrix product.
Cotangents backProduct(Formula g, Formula lhs, Formula rhs) {
  return {g.apply<MatmulOp>(rhs.cast(g.dtype()).swapLastAxes(), g.dtype()),
          contractRows(lhs.cast(g.dtype()), g)};
}

/// Swaps the input and output channels within each group, and turns the window around.
Formula transposeWeights(Formula weights, int64_t groups) {
  ArrayRef<Expr> shape = weights.shape(), window = shape.drop_front(2);
  Expr outputs = floorDiv(shape[0], groups);
  Formula swapped = weights.reshape(joined<Expr>({{groups, outputs, shape[1]}, window}))
                        .permute(joined<int64_t>({{0, 2, 1}, axesFrom(3, std::ssize(window))}))
                        .reshape(joined<Expr>({{shape[1] * groups, outputs}, window}));
  for (int64_t axis : axesFrom(2, std::ssize(window)))
    swapped = swapped.flip(axis);
  return swapped;
}

/// The input's cotangent as another convolution. Null if that would need negative padding, or
/// would multiply the zeros between strides.
Value convolveBack(const Step &s, ConvOp op) {
  Shape low, high;
  for (auto [i, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations())) {
    Expr reach = (s.x(1).shape()[i + 2] - 1) * dilation;
    low.push_back(reach - op.getLow()[i]);
    high.push_back(s.x(0).shape()[i + 2] + op.getLow()[i] - s.y().shape()[i + 2]);
    if (stride != 1 || !provablyAtMost(0, low.back()) || !provablyAtMost(0, high.back()))
      return {};
  }
  Formula weights = transposeWeights(s.x(1).cast(op.getDtype()), op.getGroups());
  return s.g().apply<ConvOp>(weights, op.getStrides(), op.getDilations(), low, high, op.getGroups(),
                             op.getDtype());
}

} // namespace

Cotangents backMatmul(const Step &s) { return backProduct(s.g(), s.x(0), s.x(1)); }

// Going back through the product of windows and weights gives the weights' cotangent as a product
// over all images and positions, and the input's as a product whose windows are then added up.
Cotangents backConv(const Step &s) {
  auto op = cast<ConvOp>(s.op);
  SmallVector<Value> variables{s.x(0).apply<WatchOp>(), s.x(1).apply<WatchOp>()};
  auto copy = cast<ConvOp>(s.builder.clone(*op));
  copy->setOperands(variables);
  Cotangents terms = pullBack(s.builder, decomposeConv(s.builder, copy), s.cotangents, variables);
  if (Value direct = convolveBack(s, op))
    terms.front() = direct;
  return terms;
}

Cotangents backAttention(const Step &s) {
  auto op = cast<AttentionOp>(s.op);
  Formula weights = attentionWeights(s.builder, op), g = s.g();
  Cotangents mixed = backProduct(g, weights, s.x(2));
  // Each row's sum of `weights * cotangent` is also that of the much shorter `y * g`.
  Formula total = (g.widened() * s.y().widened()).sum(g.rank() - 1);
  Formula scores = (weights * (g.with(mixed[0]).widened() - total)).where(op.getKeep(), 0);
  Cotangents matched = backProduct(scores.cast(g.dtype()), s.x(0), s.x(1).swapLastAxes());
  return {g.with(matched[0]) * op.getScale(), g.with(matched[1]).swapLastAxes() * op.getScale(),
          mixed[1], scores};
}

Cotangents backSoftmax(const Step &s) {
  Formula g = s.g().widened(), y = s.y().widened();
  return {y * (g - (g * y).sum(cast<SoftmaxOp>(s.op).getAxis()))};
}

Cotangents backNorm(const Step &s) {
  auto op = cast<NormOp>(s.op);
  Formula g = s.g().widened(), y = s.y().widened();
  Formula across = g - y * (g * y).mean(op.getAxes());
  if (op.getCentered())
    across = across - g.mean(op.getAxes());
  return {across * normFactors(s.x().widened(), op).second};
}

} // namespace plait::differentiation
