// ONNX Runtime's fused layers, written out. Plait fuses them again with what lies around them.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <algorithm>

namespace plait::importer {
namespace {

Array biased(Node &node) { return node.plusInput(node.input(0), 1); }

Array importQuickGelu(Node &node) {
  Array x = node.input(0);
  double alpha = node.real("alpha", 1.702F);
  return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
}

Array importBiasSplitGelu(Node &node) {
  Array x = biased(node);
  Arrays halves = split(x, Shape(2, floorDiv(x.size(-1), 2)), -1);
  return halves[0] * gelu(halves[1]);
}

/// The normalized `x`, and its mean and inverse deviation.
Arrays normalize(Array x, const Ints &axes, double epsilon, bool isCentered) {
  Array wide = widen(x), center = mean(wide, axes, true);
  Array spread = isCentered ? variance(wide, axes, true) : mean(square(wide), axes, true);
  return {(isCentered ? layerNorm : rmsNorm)(x, axes, epsilon),
          isCentered ? center : full(x.graph(), center.shape(), 0, center.dtype()),
          reciprocal(sqrt(spread + epsilon))};
}

template <bool IsCentered> Arrays importSkipNorm(Node &node) {
  Array total = node.plusInput(node.input(0) + node.input(1), IsCentered ? 4 : 3);
  Arrays outputs = normalize(total, {-1}, node.real("epsilon", 1e-12F), IsCentered);
  Array scaled = outputs[0] * node.input(2);
  outputs[0] = IsCentered ? node.plusInput(scaled, 3) : scaled;
  outputs.push_back(total);
  return outputs;
}

Arrays importSimplifiedNorm(Node &node) {
  node.ignore({"stash_type"});
  Array x = node.input(0), scale = node.input(1);
  Ints axes = axisRange(normalizeAxis(node.integer("axis", -1), x.rank()), x.rank());
  Arrays outputs = normalize(x, axes, node.real("epsilon", 1e-5F), false);
  return {astype(outputs[0], scale.dtype()) * scale, outputs[2]};
}

Arrays importEmbedLayerNorm(Node &node) {
  node.ignore({"mask_index_type"});
  Array tokens = node.input(0);
  std::optional<Array> positions = node.optionalInput(8), mask = node.optionalInput(7);
  Array total =
      take(node.input(2), tokens, 0) + (positions ? take(node.input(3), *positions, 0)
                                                  : narrow(node.input(3), 0, 0, tokens.size(1)));
  if (std::optional<Array> segments = node.optionalInput(1))
    total = total + take(node.input(4), *segments, 0);
  Array y = layerNorm(total, {-1}, node.real("epsilon", 1e-12F)) * node.input(5) + node.input(6);
  Array lengths = mask ? sum(astype(equal(*mask, 1), DType::I32), {1})
                       : full(node.graph, {tokens.size(0)}, 0, DType::I32);
  return {y, lengths, total};
}

Array importGroupNorm(Node &node) {
  auto layer = [&](Array x) {
    Array y = groupNorm(x, node.get<int64_t>("groups"), node.real("epsilon", 1e-5F));
    return scaleChannels(y, node.input(1), node.input(2));
  };
  Array y = node.flag("channels_last", true) ? onChannelsLast(node.input(0), layer)
                                             : layer(node.input(0));
  return node.flag("activation") ? silu(y) : y;
}

Array importFusedMatMul(Node &node) {
  auto operand = [&](size_t index, const std::string &name) {
    Array x = node.input(index);
    Ints order = axisRange(0, x.rank());
    if (node.flag("transBatch" + name) && x.rank() > 2)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (node.flag("trans" + name) && x.rank() > 1)
      std::iter_swap(order.end() - 2, order.end() - 1);
    return transpose(x, order);
  };
  Array y = matmul(operand(0, "A"), operand(1, "B"));
  double alpha = node.real("alpha", 1);
  return alpha == 1 ? y : y * alpha;
}

Array activated(Node &node, Array y, std::vector<double> alphas, std::vector<double> betas) {
  std::optional<std::string> name = node.find<std::string>("activation");
  return name ? namedActivation(*name, alphas, betas)(y) : y;
}

Array importFusedGemm(Node &node) {
  auto parameter = [&](std::string_view name) {
    std::optional<double> value = node.find<double>(name);
    return value ? std::vector{*value} : std::vector<double>{};
  };
  Array y = gemm(node, node.input(0), node.input(1), node.optionalInput(2), node.real("beta", 1));
  return activated(node, y, parameter("activation_alpha"), parameter("activation_beta"));
}

Array importFusedConv(Node &node) {
  auto given = node.find<std::vector<double>>("activation_params").value_or(std::vector<double>{});
  Array y = convolve(node, node.input(0), node.input(1), node.optionalInput(2));
  return activated(node, node.plusInput(y, 3), given,
                   {given.begin() + (given.empty() ? 0 : 1), given.end()});
}

constexpr Converter kConverters[] = {
    {"SimplifiedLayerNormalization", importSimplifiedNorm},
    {"com.microsoft.BiasAdd", [](Node &node) { return biased(node) + node.input(2); }},
    {"com.microsoft.BiasGelu", [](Node &node) { return gelu(biased(node)); }},
    {"com.microsoft.BiasSplitGelu", importBiasSplitGelu},
    {"com.microsoft.EmbedLayerNormalization", importEmbedLayerNorm},
    {"com.microsoft.FastGelu", [](Node &node) { return gelu(biased(node), true); }},
    {"com.microsoft.FusedConv", importFusedConv},
    {"com.microsoft.FusedGemm", importFusedGemm},
    {"com.microsoft.FusedMatMul", importFusedMatMul},
    {"com.microsoft.Gelu", [](Node &node) { return gelu(node.input(0)); }},
    {"com.microsoft.GroupNorm", importGroupNorm},
    {"com.microsoft.QuickGelu", importQuickGelu},
    {"com.microsoft.SkipLayerNormalization", importSkipNorm<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", importSkipNorm<false>},
};

double takeFirst(std::vector<double> &list, double otherwise) {
  if (list.empty())
    return otherwise;
  double first = list.front();
  list.erase(list.begin());
  return first;
}

} // namespace

std::function<Array(Array)> namedActivation(std::string_view name, std::vector<double> &alphas,
                                            std::vector<double> &betas) {
  struct Entry {
    std::string_view name;
    Array (*apply)(Array, double, double);
    std::optional<double> alpha = {}, beta = {};
  };
  static constexpr Entry kEntries[] = {
      {"Affine", [](Array x, double a, double b) { return x * a + b; }, 1, 0},
      {"Clip", [](Array x, double a, double b) { return clip(x, a, b); }, 0, 6},
      {"Elu", [](Array x, double a, double) { return elu(x, a); }, 1},
      {"HardSigmoid", hardSigmoid, 0.2, 0.5},
      {"LeakyRelu", [](Array x, double a, double) { return leakyRelu(x, a); }, 0.01},
      {"Relu", [](Array x, double, double) { return relu(x); }},
      {"ScaledTanh", [](Array x, double a, double b) { return tanh(x * b) * a; }, 1, 1},
      {"Sigmoid", [](Array x, double, double) { return sigmoid(x); }},
      {"Softplus", [](Array x, double, double) { return softplus(x); }},
      {"Softsign", [](Array x, double, double) { return softsign(x); }},
      {"Tanh", [](Array x, double, double) { return tanh(x); }},
      {"ThresholdedRelu", [](Array x, double a, double) { return where(greater(x, a), x, 0); }, 1},
  };
  auto lowercase = [](unsigned char c) { return std::tolower(c); };
  for (const Entry &entry : kEntries)
    if (std::ranges::equal(entry.name, name, {}, lowercase, lowercase))
      return
          [apply = entry.apply, a = entry.alpha ? takeFirst(alphas, *entry.alpha) : 0,
           b = entry.beta ? takeFirst(betas, *entry.beta) : 0](Array x) { return apply(x, a, b); };
  throw Error("the activation '{}' is not supported", name);
}

Array onChannelsLast(Array x, const std::function<Array(Array)> &layer) {
  return moveAxis(layer(moveAxis(x, -1, 1)), 1, -1);
}

Converters fusedLayerConverters() { return kConverters; }

} // namespace plait::importer
