// Conversions between literals in the IR and tensors in memory.
#pragma once

#include "ir/Dialect.h"
#include "support/Tensor.h"

namespace plait {

/// Tensors with more elements than this are parameters, and are not made by folding.
inline constexpr int64_t kLargestLiteral = 64;

Value createLiteral(mlir::OpBuilder &builder, mlir::Location loc, const Tensor &tensor);
Tensor toTensor(ConstantOp literal);

/// A tensor whose every element is `value`, rounded to its type: a scalar literal, broadcast.
Value createSplat(mlir::OpBuilder &builder, mlir::Location loc, TensorType type, double value);

/// The number that every element of `value` is, if literals and movement alone show it and a
/// double holds it exactly.
std::optional<double> matchSplat(Value value);

} // namespace plait
