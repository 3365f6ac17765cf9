#include "passes/Formula.h"

#include "ir/Literals.h"

#include <numeric>

namespace plait {

std::vector<int64_t> axesFrom(int64_t first, int64_t count) {
  std::vector<int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Formula Formula::filled(double number, DType dtype) const {
  return with(createSplat(*builder, builder->getLoc(), typeOf(*this).withDType(dtype), number));
}

Formula Formula::scalar(double number) const {
  return with(createSplat(*builder, builder->getLoc(), typeOf(*this).withShape({}), number));
}

Formula Formula::scalar(const Expr &size) const {
  if (std::optional<int64_t> number = size.constant())
    return scalar(static_cast<double>(*number));
  return with(SizeOp::create(*builder, size)).cast(dtype());
}

Formula Formula::cast(DType dtype) const {
  return dtype == this->dtype() ? *this : apply<CastOp>(dtype);
}

Formula Formula::reshape(const Shape &shape) const {
  if (shape == this->shape())
    return *this;
  auto previous = getDefiningOp<ReshapeOp>();
  Formula source = previous ? with(previous.getInput()) : *this;
  return shape == source.shape() ? source : source.apply<ReshapeOp>(shape);
}

Formula Formula::insertAxis(int64_t axis) const {
  Shape sizes = shape();
  sizes.insert(sizes.begin() + axis, 1);
  return reshape(sizes);
}

Formula Formula::broadcast(const Shape &shape) const {
  return shape == this->shape() ? *this : apply<BroadcastOp>(shape);
}

Formula Formula::permute(ArrayRef<int64_t> order) const {
  auto hasExtent = [&](int64_t axis) { return shape()[axis] != 1; };
  if (llvm::is_sorted(llvm::filter_to_vector(order, hasExtent)))
    return reshape(permuted(shape(), order));
  auto previous = getDefiningOp<PermuteOp>();
  if (!previous)
    return apply<PermuteOp>(order);
  Formula source = with(previous.getInput());
  std::vector<int64_t> merged = permuted(previous.getOrder(), order);
  return llvm::is_sorted(merged) ? source : source.apply<PermuteOp>(merged);
}

Formula Formula::swapLastAxes() const {
  return permute(joined<int64_t>({axesFrom(0, rank() - 2), {rank() - 1, rank() - 2}}));
}

Formula Formula::sliceAxis(int64_t axis, const Expr &start, const Expr &count, int64_t step) const {
  Shape starts(rank(), 0), sizes = shape();
  std::vector<int64_t> steps(rank(), 1);
  starts[axis] = start;
  sizes[axis] = count;
  steps[axis] = step;
  bool isWhole = start == 0 && sizes == shape() && (step == 1 || count == 1);
  return isWhole ? *this : apply<SliceOp>(starts, sizes, steps);
}

Formula Formula::flip(int64_t axis) const {
  return sliceAxis(axis, shape()[axis] - 1, shape()[axis], -1);
}

Formula Formula::pad(const Shape &low, const Shape &high, ArrayRef<int64_t> gaps,
                     double fill) const {
  if (Shape none(rank(), 0); low == none && high == none && llvm::count(gaps, 0) == rank())
    return *this;
  return apply<PadOp>(scalar(fill), low, high, gaps);
}

Formula Formula::padAxis(int64_t axis, const Expr &low, const Expr &high, int64_t gap,
                         double fill) const {
  Shape lows(rank(), 0), highs = lows;
  std::vector<int64_t> gaps(rank(), 0);
  lows[axis] = low;
  highs[axis] = high;
  gaps[axis] = gap;
  return pad(lows, highs, gaps, fill);
}

Formula Formula::reduce(Combiner combiner, ArrayRef<int64_t> axes) const {
  return with(ReduceOp::create(*builder, combiner, *this, axes));
}

Formula Formula::sum(ArrayRef<int64_t> axes) const {
  return axes.empty() ? *this : reduce(Combiner::Add, axes);
}

Formula Formula::mean(ArrayRef<int64_t> axes) const {
  return sum(axes) / scalar(product(permuted(shape(), axes)));
}

Formula Formula::where(Value condition, double otherwise) const {
  return with(condition).apply<SelectOp>(*this, filled(otherwise));
}

Formula Formula::compare(Predicate predicate, Value rhs) const {
  return with(CompareOp::create(*builder, predicate, *this, with(rhs).broadcast(shape())));
}

} // namespace plait
