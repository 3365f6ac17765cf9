#pragma once

#include "passes/Formula.h"

namespace plait {

/// The weight of x^3 in the tanh form of GELU.
inline constexpr double kGeluCubic = 0.044715;

/// Whether each of several groups has one input channel, which leaves no matrix product to do.
inline bool isDepthwise(ConvOp conv) {
  return conv.getGroups() > 1 && shapeOf(conv.getWeights())[1] == 1;
}

/// Writes `conv` out in channels-last form, between two permutes.
Value decomposeConv(mlir::ImplicitLocOpBuilder &builder, ConvOp conv);

/// Multiplies two tensors of one shape and sums along `axes`, in the accumulator type.
Formula sumOfProducts(Formula lhs, Formula rhs, ArrayRef<int64_t> axes);

} // namespace plait
