#pragma once

#include "passes/Formula.h"
#include "support/Target.h"

#include <numbers>

namespace plait {

/// The weight of x^3 in the tanh form of GELU.
inline constexpr double kGeluCubic = 0.044715;
/// (1 + tanh(u)) / 2 is logistic(2u), where 2u is this times x + 0.044715 x^3.
inline constexpr double kGeluSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

/// What the tanh form of GELU multiplies `x` by.
Formula geluGate(Formula x);

/// A norm is the product of these two: `x` or its difference from the mean, and a scale.
std::pair<Formula, Formula> normFactors(Formula x, NormOp op);

/// What an attention weighs its values with, in the accumulator type.
Formula attentionWeights(mlir::ImplicitLocOpBuilder &builder, AttentionOp op);

/// Whether there are several groups, each too thin to be worth a matrix product: depthwise ones,
/// above all.
inline bool hasThinGroups(ConvOp conv) {
  constexpr int64_t kThin = 4;
  const Shape &weights = shapeOf(conv.getWeights());
  return conv.getGroups() > 1 &&
         (weights[1] == 1 ||
          provablyAtMost(max(weights[1] * conv.getGroups(), weights[0]), kThin * conv.getGroups()));
}

std::vector<int64_t> windowOf(ConvOp conv);
/// [N, C, space..] as [N, space.., C], and back.
Formula channelsLast(Formula image);
Formula channelsFirst(Formula image);
Shape channelsLastShape(ConvOp conv);
/// [O, C, window..] as [window.., C, O].
Formula windowFirst(Formula weights);
/// The input of `conv`, with the channels last.
Formula paddedImage(mlir::ImplicitLocOpBuilder &builder, ConvOp conv);

/// `conv` by Winograd's method, or null if that is no quicker. If it is of i16s, they must be
/// differences of bytes, and the result is exact.
Value convolveInTiles(mlir::ImplicitLocOpBuilder &builder, ConvOp conv, bool isWeights,
                      const Target &target);

/// Writes `conv` out in channels-last form, between two permutes.
Value decomposeConv(mlir::ImplicitLocOpBuilder &builder, ConvOp conv);

/// If `conv` reads an image that is spread out with zeros, as a transposed convolution does: a
/// convolution of the image itself that gives the same. Otherwise null.
Value convolveByPhase(mlir::ImplicitLocOpBuilder &builder, ConvOp conv);

/// Multiplies two tensors of one shape and sums along `axes`, in the accumulator type of `dtype`.
Formula sumOfProducts(Formula lhs, Formula rhs, ArrayRef<int64_t> axes, DType dtype);

} // namespace plait
