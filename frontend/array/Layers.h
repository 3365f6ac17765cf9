// Activations, normalizations and other parts of neural networks.
#pragma once

#include "frontend/array/Elementwise.h"

namespace plait::array {

Array relu(Array x);
Array leakyRelu(Array x, const Operand &slope);
Array elu(Array x, double alpha = 1);
Array celu(Array x, double alpha = 1);
Array gelu(Array x, bool approximate = false);
Array silu(Array x);
Array mish(Array x);
Array softplus(Array x);
Array softsign(Array x);
Array hardSigmoid(Array x, double slope = 1.0 / 6, double offset = 0.5);
Array hardSwish(Array x);

Array softmax(Array x, int64_t axis = -1);
Array logSoftmax(Array x, int64_t axis = -1);

/// These have no scale or bias, which are a multiplication and an addition of their own.
Array layerNorm(Array x, const Ints &axes, double epsilon);
Array rmsNorm(Array x, const Ints &axes, double epsilon);
/// Over [N, C, space..].
Array instanceNorm(Array x, double epsilon);
Array groupNorm(Array x, const Expr &groups, double epsilon);

/// `x * scale + bias`, for [N, C, space..] and vectors of C elements.
Array scaleChannels(Array x, Array scale, Array bias);
Array batchNorm(Array x, Array mean, Array variance, Array scale, Array bias, double epsilon);

struct AttentionOptions {
  /// Added to the scores, or if it holds bools, which of them count.
  std::optional<Array> mask;
  /// Lets query i see the keys up to i.
  bool causal = false;
  /// If absent, one over the root of the number of features.
  std::optional<double> scale;
};
/// Over [batch.., heads, length, features]. Several heads of queries may share one of keys and
/// values. A query that may see no key gives zeros.
Array attention(Array query, Array key, Array value, const AttentionOptions &options = {});

/// Turns pairs of features, on the last axis, by the angles whose cosines and sines are given. The
/// pairs are neighbors if `interleaved`, and otherwise come from the two halves. Features beyond
/// twice the number of angles stay as they are.
Array rotate(Array x, Array cosines, Array sines, bool interleaved);

} // namespace plait::array
