#pragma once

#include "ir/Dialect.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace plait {

/// 0, 1, ... with `count` axes from `first` on.
std::vector<int64_t> axesFrom(int64_t first, int64_t count);

/// The elements of all the lists, one list after another.
template <typename T> std::vector<T> joined(std::initializer_list<ArrayRef<T>> lists) {
  std::vector<T> result;
  for (ArrayRef<T> list : lists)
    llvm::append_range(result, list);
  return result;
}

/// A value with a builder, so that a rewrite reads like the formula it stands for:
/// `x - x.reduce(Combiner::Max, axis)`. Methods that would change nothing create nothing.
class Formula : public Value {
public:
  Formula(mlir::ImplicitLocOpBuilder &builder, Value value) : Value(value), builder(&builder) {}

  const Shape &shape() const { return shapeOf(*this); }
  int64_t rank() const { return typeOf(*this).getRank(); }
  DType dtype() const { return dtypeOf(*this); }

  mlir::ImplicitLocOpBuilder &getBuilder() const { return *builder; }

  /// Any op that takes this value as its first operand.
  template <typename Op, typename... Args> Formula apply(Args &&...args) const {
    return with(Op::create(*builder, Value(*this), std::forward<Args>(args)...));
  }

  /// Another value with the same builder.
  Formula with(Value value) const { return {*builder, value}; }
  /// A tensor of this shape whose every element is `number`.
  Formula filled(double number, DType dtype) const;
  Formula filled(double number) const { return filled(number, dtype()); }
  /// A scalar of this element type.
  Formula scalar(double number) const;
  Formula scalar(const Expr &size) const;

  Formula cast(DType dtype) const;
  /// Halves become f32.
  Formula widened() const { return cast(accumulatorOf(dtype())); }
  Formula reshape(const Shape &shape) const;
  Formula insertAxis(int64_t axis) const;
  Formula broadcast(const Shape &shape) const;
  /// A reshape, if only axes of size 1 move.
  Formula permute(ArrayRef<int64_t> order) const;
  Formula swapLastAxes() const;
  Formula sliceAxis(int64_t axis, const Expr &start, const Expr &count, int64_t step = 1) const;
  Formula flip(int64_t axis) const;
  Formula pad(const Shape &low, const Shape &high, ArrayRef<int64_t> gaps, double fill = 0) const;
  Formula padAxis(int64_t axis, const Expr &low, const Expr &high, int64_t gap = 0,
                  double fill = 0) const;
  Formula reduce(Combiner combiner, ArrayRef<int64_t> axes) const;
  Formula sum(ArrayRef<int64_t> axes) const;
  Formula mean(ArrayRef<int64_t> axes) const;

  // The right operand is broadcast to the shape of the left one.
  Formula operator+(Value rhs) const { return apply<AddOp>(with(rhs).broadcast(shape())); }
  Formula operator-(Value rhs) const { return apply<SubOp>(with(rhs).broadcast(shape())); }
  Formula operator*(Value rhs) const { return apply<MulOp>(with(rhs).broadcast(shape())); }
  Formula operator/(Value rhs) const { return apply<DivOp>(with(rhs).broadcast(shape())); }
  Formula equals(Value rhs) const { return compare(Predicate::Eq, rhs); }
  Formula less(Value rhs) const { return compare(Predicate::Lt, rhs); }
  Formula operator-() const { return apply<NegOp>(); }
  Formula operator+(double rhs) const { return *this + filled(rhs); }
  Formula operator*(double rhs) const { return *this * filled(rhs); }
  Formula reciprocal() const { return filled(1) / *this; }

  /// This value where `condition` holds, and `otherwise` elsewhere.
  Formula where(Value condition, double otherwise) const;
  Formula select(Value onTrue, Value onFalse) const { return apply<SelectOp>(onTrue, onFalse); }
  Formula isNumber() const { return equals(*this); }

private:
  Formula compare(Predicate predicate, Value rhs) const;

  mlir::ImplicitLocOpBuilder *builder;
};

} // namespace plait
