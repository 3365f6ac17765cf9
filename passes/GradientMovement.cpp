// The gradient of movement puts each element back where it came from.
#include "passes/Gradient.h"

namespace plait::differentiation {
namespace {

using Ints = std::vector<int64_t>;

/// Replaces one axis by several.
Formula unflatten(Formula x, int64_t axis, ArrayRef<Expr> sizes) {
  ArrayRef<Expr> shape = x.shape();
  return x.reshape(joined<Expr>({shape.take_front(axis), sizes, shape.drop_front(axis + 1)}));
}

/// Replaces `axis` and the next one by one.
Formula flattenPair(Formula x, int64_t axis) {
  Shape shape = x.shape();
  shape[axis] = shape[axis] * shape[axis + 1];
  shape.erase(shape.begin() + axis + 1);
  return x.reshape(shape);
}

Formula moveLastAxis(Formula x, int64_t to) {
  int64_t last = x.rank() - 1;
  return x.permute(joined<int64_t>({axesFrom(0, to), last, axesFrom(to, last - to)}));
}

/// result[.., q, .., 0] is the sum over `a` of x[.., q - a, .., a], for q < `size`. The terms are a
/// diagonal of the windows along `axis`, and so a view.
Formula sumShifted(Formula x, int64_t axis, const Expr &size) {
  int64_t last = x.rank() - 1, count = x.shape().back().constantTerm();
  Formula padded = x.padAxis(axis, count - 1, size - x.shape()[axis]);
  if (count == 1)
    return padded;
  Formula windows = padded.flip(last).apply<UnfoldOp>(axis, count, int64_t{1}, int64_t{1});
  return flattenPair(windows, last).sliceAxis(last, 0, count, count + 1).sum(last);
}

/// Adds up the windows that the last axis runs through, into an `axis` of `size` elements.
///
/// With a position in a window as `a*stride + r`, and one in the result as `q*stride + r`, only
/// window `q - a` contributes. So no term is a zero from between strides, and windows that do not
/// overlap take no sum at all.
Formula fold(Formula windows, int64_t axis, const Expr &size, int64_t stride, int64_t dilation) {
  int64_t last = windows.rank() - 1;
  if (windows.shape().back() == 1)
    return windows.reshape(ArrayRef(windows.shape()).drop_back())
        .padAxis(axis, 0, size - max((windows.shape()[axis] - 1) * stride + 1, 0), stride - 1);
  Expr span = (windows.shape().back() - 1) * dilation + 1, overlap = ceilDiv(span, stride);
  Formula dense = windows.padAxis(last, 0, overlap * stride - span, dilation - 1);
  Formula phases = moveLastAxis(unflatten(dense, last, {overlap, stride}), axis + 1);
  Formula sums = flattenPair(sumShifted(phases, axis, ceilDiv(size, stride)), axis);
  return sums.reshape(ArrayRef(sums.shape()).drop_back()).sliceAxis(axis, 0, size);
}

} // namespace

Cotangents backPermute(const Step &s) {
  return {s.g().apply<PermuteOp>(inverted(cast<PermuteOp>(s.op).getOrder()))};
}

Cotangents backBroadcast(const Step &s) {
  Ints repeated;
  for (int64_t axis : axesFrom(0, s.y().rank()))
    if (s.x().rank() == 0 || s.x().shape()[axis] != s.y().shape()[axis])
      repeated.push_back(axis);
  return {s.g().sum(repeated)};
}

Cotangents backSlice(const Step &s) {
  auto op = cast<SliceOp>(s.op);
  Formula g = s.g();
  Shape low, high;
  Ints gaps;
  for (int64_t axis : axesFrom(0, g.rank())) {
    Expr count = op.getShape()[axis];
    int64_t step = provablyAtMost(count, 1) ? 1 : op.getSteps()[axis];
    if (step == 0) {
      count = min(count, 1);
      g = g.sum(axis).sliceAxis(axis, 0, count);
    } else if (step < 0) {
      g = g.flip(axis);
    }
    gaps.push_back(std::max<int64_t>(std::abs(step) - 1, 0));
    low.push_back(op.getStarts()[axis] + (count - 1) * std::min<int64_t>(step, 0));
    high.push_back(s.x().shape()[axis] - low.back() - count - max(count - 1, 0) * gaps.back());
    if (count == 0 || provablyLess(low.back(), 0) || provablyLess(high.back(), 0))
      return {}; // Only an empty slice may start outside its input.
  }
  return {g.pad(low, high, gaps)};
}

Cotangents backPad(const Step &s) {
  auto op = cast<PadOp>(s.op);
  auto steps = llvm::map_to_vector(op.getInterior(), [](int64_t gap) { return gap + 1; });
  Formula inside = s.x().filled(1, DType::Bool).pad(op.getLow(), op.getHigh(), op.getInterior());
  return {s.g().apply<SliceOp>(op.getLow(), s.x().shape(), steps),
          inside.select(s.g().filled(0), s.g()).sum(axesFrom(0, inside.rank()))};
}

Cotangents backUnfold(const Step &s) {
  auto op = cast<UnfoldOp>(s.op);
  Formula g = s.g();
  for (auto [axis, stride, dilation] :
       llvm::reverse(llvm::zip(op.getAxes(), op.getStrides(), op.getDilations())))
    g = fold(g, axis, s.x().shape()[axis], stride, dilation);
  return {g};
}

Cotangents backConcat(const Step &s) {
  auto op = cast<ConcatOp>(s.op);
  Shape sizes;
  for (Value piece : op.getInputs())
    sizes.push_back(shapeOf(piece)[op.getAxis()]);
  return SplitOp::create(s.builder, s.g(), op.getAxis(), sizes).getPieces();
}

Cotangents backSplit(const Step &s) {
  auto op = cast<SplitOp>(s.op);
  SmallVector<Value> pieces;
  for (auto [cotangent, piece] : llvm::zip_equal(s.cotangents, op.getPieces()))
    pieces.push_back(s.builder.orZeros(cotangent, piece));
  return {ConcatOp::create(s.builder, pieces, op.getAxis())};
}

Cotangents backGather(const Step &s) {
  auto op = cast<GatherOp>(s.op);
  return {ScatterOp::create(s.builder, Combiner::Add, s.x().filled(0), s.g(), op.getIndices(),
                            op.getAxis())};
}

} // namespace plait::differentiation
