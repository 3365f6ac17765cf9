// Softmax and the normalizations.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

double epsilonOf(Node &node) { return node.real("epsilon", 1e-5F); }

// Before opset 13, these ops work on all axes from `axis` on at once.
template <Array (*Apply)(Array, int64_t)> Array likeSoftmax(Node &node) {
  Array x = node.input(0);
  if (node.opset >= 13)
    return Apply(x, node.integer("axis", -1));
  int64_t axis = normalizeAxis(node.integer("axis", 1), x.rank());
  return reshape(Apply(flatten(x, axis, x.rank()), -1), x.shape());
}

Array hardmax(Array x, int64_t axis) {
  return astype(equal(coordinates(x.graph(), x.shape(), axis), argmax(x, axis, true)), x.dtype());
}

Ints trailingAxes(Node &node, Array x) {
  return axisRange(normalizeAxis(node.integer("axis", -1), x.rank()), x.rank());
}

/// The type that a norm is to be computed in. Norms of halves are computed in f32 as it is.
DType stashTypeOf(Node &node) { return node.find<DType>("stash_type").value_or(DType::F32); }

Array stashedInput(Node &node) {
  return stashTypeOf(node) == DType::F64 ? astype(node.input(0), DType::F64) : node.input(0);
}

Arrays importLayerNormalization(Node &node) {
  Array x = stashedInput(node);
  Ints axes = trailingAxes(node, x);
  Array y = astype(layerNorm(x, axes, epsilonOf(node)), node.input(0).dtype()) * node.input(1);
  if (std::optional<Array> bias = node.optionalInput(2))
    y = y + *bias;
  if (node.outputCount == 1)
    return {y};
  Array deviation = sqrt(variance(widen(x), axes, true) + epsilonOf(node));
  return {y, astype(mean(widen(x), axes, true), stashTypeOf(node)),
          astype(reciprocal(deviation), stashTypeOf(node))};
}

Array importRMSNormalization(Node &node) {
  Array x = stashedInput(node), scale = node.input(1);
  return astype(rmsNorm(x, trailingAxes(node, x), epsilonOf(node)), scale.dtype()) * scale;
}

Array importInstanceNormalization(Node &node) {
  return scaleChannels(instanceNorm(node.input(0), epsilonOf(node)), node.input(1), node.input(2));
}

// Before opset 21, the scale and bias have one element for each group.
Array importGroupNormalization(Node &node) {
  auto groups = node.get<int64_t>("num_groups");
  Array y = astype(groupNorm(stashedInput(node), groups, epsilonOf(node)), node.input(0).dtype());
  Expr repeats = node.opset < 21 ? floorDiv(y.size(1), groups) : 1;
  return scaleChannels(y, repeat(node.input(1), repeats, 0), repeat(node.input(2), repeats, 0));
}

Arrays importBatchNormalization(Node &node) {
  Array x = node.input(0), runningMean = node.input(3), runningVariance = node.input(4);
  auto normalize = [&](Array mean, Array variance) {
    return batchNorm(x, mean, variance, node.input(1), node.input(2), epsilonOf(node));
  };
  double momentum = node.real("momentum", 0.9F);
  node.ignore({"is_test"});
  if (!node.flag("spatial", true)) { // Each element has statistics of its own.
    auto flat = [](Array y) { return flatten(y, 0, y.rank()); };
    return {reshape(batchNorm(flatten(x, 1, x.rank()), flat(runningMean), flat(runningVariance),
                              flat(node.input(1)), flat(node.input(2)), epsilonOf(node)),
                    x.shape())};
  }
  if (!node.flag("training_mode"))
    return {normalize(runningMean, runningVariance)};

  Ints axes = axisRange(2, x.rank());
  axes.push_back(0);
  Array batchMean = mean(widen(x), axes), batchVariance = variance(widen(x), axes);
  auto update = [&](Array running, Array batch) {
    return astype(running * momentum + batch * (1 - momentum), running.dtype());
  };
  return {normalize(batchMean, batchVariance), update(runningMean, batchMean),
          update(runningVariance, batchVariance)};
}

Array importMeanVarianceNormalization(Node &node) {
  Array x = widen(node.input(0));
  Ints axes = node.find<Ints>("axes").value_or(Ints{0, 2, 3});
  if (axes.empty())
    axes = axisRange(0, x.rank());
  Array deviation = sqrt(variance(x, axes, true)) + node.real("epsilon", 1e-9F);
  return astype((x - mean(x, axes, true)) / deviation, node.input(0).dtype());
}

Array importLpNormalization(Node &node) {
  Array x = widen(node.input(0));
  Array norm =
      vectorNorm(x, static_cast<double>(node.integer("p", 2)), {node.integer("axis", -1)}, true);
  return astype(where(equal(norm, 0), 0, x / norm), node.input(0).dtype());
}

Array importLRN(Node &node) {
  Array x = widen(node.input(0));
  auto size = node.get<int64_t>("size");
  Window window({size, 1});
  window.padding = {{floorDiv(Expr(size) - 1, 2), 0}, {floorDiv(size, 2), 0}};
  Array squares = expandDims(flatten(square(x), 2, x.rank()), {1});
  Array means = reshape(averagePool(squares, window, true), x.shape());
  Array base = node.real("bias", 1) + means * node.real("alpha", 1e-4F);
  return astype(x / power(base, node.real("beta", 0.75)), node.input(0).dtype());
}

constexpr Converter kConverters[] = {
    {"BatchNormalization", importBatchNormalization},
    {"GroupNormalization", importGroupNormalization},
    {"Hardmax", likeSoftmax<hardmax>},
    {"InstanceNormalization", importInstanceNormalization},
    {"LRN", importLRN},
    {"LayerNormalization", importLayerNormalization},
    {"LogSoftmax", likeSoftmax<logSoftmax>},
    {"LpNormalization", importLpNormalization},
    {"MeanVarianceNormalization", importMeanVarianceNormalization},
    {"RMSNormalization", importRMSNormalization},
    {"Softmax", likeSoftmax<softmax>},
};

} // namespace

Converters layerConverters() { return kConverters; }

} // namespace plait::importer
