// The ONNX ops that are converted by hand, in families. A converter holds the format's quirks, and
// leaves the mathematics to the array builder.
#pragma once

#include "frontend/onnx/Node.h"

namespace plait::importer {

struct Converter {
  /// Returns every output that the node has, and maybe more.
  Arrays operator()(Node &node) const;

  std::string_view op;
  std::variant<Array (*)(Node &), Arrays (*)(Node &)> function;
};

using Converters = std::span<const Converter>;

Converters attentionConverters();
Converters elementwiseConverters();
Converters indexingConverters();
Converters layerConverters();
Converters quantizationConverters();
Converters reductionConverters();
Converters resizeConverters();
Converters shapeConverters();
Converters windowConverters();

/// The converter of an op of the standard domain, or null.
const Converter *findConverter(std::string_view op);

/// Convolves as the attributes of a Conv node say, which the quantized convolutions share.
Array convolve(Node &node, Array x, Array weights, std::optional<Array> bias);

} // namespace plait::importer
