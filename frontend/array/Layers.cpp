#include "frontend/array/Ops.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace plait::array {
namespace {

Array normalize(Array x, const Ints &axes, double epsilon, bool centered) {
  Ints ascending = normalizeAxes(axes, x.rank());
  std::ranges::sort(ascending);
  return x.graph().emit("norm", {x},
                        {{"axes", ascending}, {"epsilon", epsilon}, {"centered", centered}});
}

Array repeatForHeadsOf(Array query, Array x) {
  if (query.rank() < 3 || x.rank() < 3 || x.size(-3) == 1 ||
      !provablyLess(x.size(-3), query.size(-3)))
    return x;
  return repeat(x, floorDiv(query.size(-3), x.size(-3)), -3);
}

/// Large elements stay out of the exponential, whose overflow would spoil their gradient.
Array exponentialUnit(Array x, double alpha, double width) {
  Array isNegative = less(x, 0);
  return where(isNegative, expm1(where(isNegative, x, 0) / width) * alpha, x);
}

} // namespace

// A maximum would give 0 half a gradient.
Array relu(Array x) { return where(lessEqual(x, 0), 0, x); }
Array leakyRelu(Array x, const Operand &slope) { return where(less(x, 0), x * slope, x); }
Array elu(Array x, double alpha) { return exponentialUnit(x, alpha, 1); }
Array celu(Array x, double alpha) { return exponentialUnit(x, alpha, alpha); }

Array gelu(Array x, bool approximate) {
  return x.graph().emit("gelu", {x}, {{"approximate", approximate}});
}

Array silu(Array x) { return x * sigmoid(x); }
Array mish(Array x) { return x * tanh(softplus(x)); }
Array softplus(Array x) { return relu(x) + log1p(exp(where(lessEqual(x, 0), x, -x))); }
Array softsign(Array x) { return x / (1 + abs(x)); }
Array hardSigmoid(Array x, double slope, double offset) { return clip(x * slope + offset, 0, 1); }
Array hardSwish(Array x) { return x * hardSigmoid(x); }

Array softmax(Array x, int64_t axis) {
  return x.graph().emit("softmax", {x}, {{"axis", normalizeAxis(axis, x.rank())}});
}

// The largest term is 1. It is kept out of the sum, where it would swamp the others.
Array logSoftmax(Array x, int64_t axis) {
  Array shifted = widen(x) - stopGradient(max(x, {axis}, true));
  Array ones = astype(equal(shifted, 0), shifted.dtype());
  Array excess = sum(exp(shifted) - ones, {axis}, true) + (sum(ones, {axis}, true) - 1);
  return astype(shifted - log1p(excess), x.dtype());
}

Array layerNorm(Array x, const Ints &axes, double epsilon) {
  return normalize(x, axes, epsilon, true);
}

Array rmsNorm(Array x, const Ints &axes, double epsilon) {
  return normalize(x, axes, epsilon, false);
}

Array instanceNorm(Array x, double epsilon) {
  return layerNorm(x, axisRange(2, x.rank()), epsilon);
}

Array groupNorm(Array x, const Expr &groups, double epsilon) {
  return reshape(instanceNorm(unflatten(x, 1, {groups, -1}), epsilon), x.shape());
}

Array scaleChannels(Array x, Array scale, Array bias) {
  auto perChannel = [&](Array vector) { return alongAxis(astype(vector, x.dtype()), 1, x.rank()); };
  return x * perChannel(scale) + perChannel(bias);
}

Array batchNorm(Array x, Array mean, Array variance, Array scale, Array bias, double epsilon) {
  Array factor = scale / sqrt(widen(variance) + epsilon);
  return astype(scaleChannels(widen(x), factor, bias - mean * factor), x.dtype());
}

// The recognize pass makes one op of this.
Array attention(Array query, Array key, Array value, const AttentionOptions &options) {
  constexpr double kMasked = -std::numeric_limits<double>::infinity();
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2)
    throw Error("attention takes matrices, not {}, {} and {}", query, key, value);
  double scale = options.scale ? *options.scale : 1 / std::sqrt(fixedSize(query.size(-1)));
  Array scores = matmul(query, swapAxes(repeatForHeadsOf(query, key), -1, -2)) * scale;
  std::optional<Array> keep;
  if (options.mask && options.mask->dtype() == DType::Bool)
    keep = options.mask;
  else if (options.mask)
    scores = scores + astype(*options.mask, scores.dtype());
  if (options.causal) {
    Array past = tril(full(query.graph(), {query.size(-2), key.size(-2)}, 1, DType::Bool));
    keep = keep ? *keep & past : past;
  }
  Array y = matmul(softmax(keep ? where(*keep, scores, kMasked) : scores),
                   repeatForHeadsOf(query, value));
  if (!options.mask)
    return y;
  Array sees = notEqual(*options.mask, options.mask->dtype() == DType::Bool ? 0 : kMasked);
  return where(max(keep ? sees & *keep : sees, {-1}, true), y, 0);
}

Array rotate(Array x, Array cosines, Array sines, bool interleaved) {
  Expr angles = cosines.size(-1), turned = 2 * angles;
  int64_t member = interleaved ? -1 : -2;
  Array pairs =
      unflatten(narrow(x, -1, 0, turned), -1, interleaved ? Shape{angles, 2} : Shape{2, angles});
  Array a = takeOne(pairs, 0, member), b = takeOne(pairs, 1, member);
  pairs = stack({a * cosines - b * sines, a * sines + b * cosines}, member);
  return concatenate(
      {flatten(pairs, x.rank() - 1, x.rank() + 1), narrow(x, -1, turned, x.size(-1) - turned)}, -1);
}

} // namespace plait::array
