// The ONNX ops that are converted by hand, in families. A converter holds the format's quirks, and
// leaves the mathematics to the array builder.
#pragma once

#include "frontend/onnx/Node.h"

namespace plait::importer {

struct Converter {
  /// Returns every output that the node has, and maybe more.
  Data operator()(Node &node) const;

  /// After its domain and a dot, unless that is the standard one.
  std::string_view op;
  std::variant<Array (*)(Node &), Arrays (*)(Node &), Datum (*)(Node &), Data (*)(Node &)> function;
};

using Converters = std::span<const Converter>;

Converters attentionConverters();
Converters branchConverters();
Converters detectionConverters();
Converters elementwiseConverters();
Converters fusedAttentionConverters();
Converters fusedLayerConverters();
Converters indexingConverters();
Converters layerConverters();
Converters loopConverters();
Converters packingConverters();
Converters qlinearConverters();
Converters quantizationConverters();
Converters randomConverters();
Converters recurrentConverters();
Converters reductionConverters();
Converters resizeConverters();
Converters sequenceConverters();
Converters shapeConverters();
Converters signalConverters();
Converters trainingConverters();
Converters windowConverters();

/// Null if there is none.
const Converter *findConverter(std::string_view op);

/// For an op that only moves the elements of its first input, and so takes every format.
template <Array (*Convert)(Node &)> Datum moving(Node &node) {
  const NarrowFormat *format = node.stripFormat();
  return {Convert(node), format};
}

// These do what the attributes of a standard op say, for its quantized and fused variants too.
Array convolve(Node &node, Array x, Array weights, std::optional<Array> bias);
Array averagePool(Node &node, Array x);
Array gemm(Node &node, Array a, Array b, std::optional<Array> addend, double beta);
Arrays lstm(Node &node, Array inputWeights, Array hiddenWeights);
Arrays fusedAttention(Node &node, Array projected, std::optional<Array> mask,
                      std::optional<Array> past, std::optional<Array> bias);

/// Moves axis `from` so that it becomes axis `to`.
Array moveAxis(Array x, int64_t from, int64_t to);

/// Applies `layer`, which takes [N, C, space..], to [N, space.., C].
Array onChannelsLast(Array x, const std::function<Array(Array)> &layer);

/// The activation of a recurrent or fused op, which takes the parameters that it has from the front
/// of the lists, as far as they go.
std::function<Array(Array)> namedActivation(std::string_view name, std::vector<double> &alphas,
                                            std::vector<double> &betas);

} // namespace plait::importer
