// What the recognizers of composites share. A matcher gives a null Value when it fails and takes
// one without complaint, so a pattern is a chain of calls with one test at the end.
#pragma once

#include "passes/Formula.h"

namespace plait {

template <typename Op> Op producer(Value value) { return value ? value.getDefiningOp<Op>() : Op(); }

/// The first operand of the `Op` that produces `value`.
template <typename Op> Value inputOf(Value value) {
  Op op = producer<Op>(value);
  return op ? op->getOperand(0) : Value();
}

/// A value, and a number that is applied to each of its elements.
struct WithNumber {
  Value value;
  double number = 0;
};

/// `value * number`, written as a product or a quotient. The number is finite and not zero.
WithNumber matchScaled(Value scaled);

/// Whether `actual` is `expected` but for a few roundings to f32, or to f64 if that is `dtype`.
bool isRounded(double actual, double expected, DType dtype);

/// Whether the values that lie between `inputs` and `result` serve only to compute `result`. If so,
/// what `builder` makes next has the sources of them all.
bool absorb(mlir::ImplicitLocOpBuilder &builder, Value result, ArrayRef<Value> inputs);

/// If `op` is the op that a composite is known by, puts that composite in place of its primitives.
using Recognizer = void(mlir::ImplicitLocOpBuilder &builder, Operation *op);

Recognizer recognizeSoftmax, recognizeNorm, recognizeGelu, recognizeAttention;

} // namespace plait
