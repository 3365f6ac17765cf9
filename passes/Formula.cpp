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

Formula Formula::reduce(Combiner combiner, ArrayRef<int64_t> axes) const {
  return with(ReduceOp::create(*builder, combiner, *this, axes));
}

Formula Formula::where(Value condition, double otherwise) const {
  return with(condition).apply<SelectOp>(*this, filled(otherwise));
}

Formula Formula::isNumber() const {
  return with(CompareOp::create(*builder, Predicate::Eq, *this, *this));
}

} // namespace plait
