// Linear quantization, where a real number is (code - zero point) * scale. Every op goes through
// `dequantize`, which passes turn into integer kernels.
#pragma once

#include "frontend/onnx/Node.h"

namespace plait::importer {

/// Where a scale and a zero point vary. One of a single element is for the whole tensor.
struct Granularity {
  int64_t axis = 1;
  /// The positions on `axis` that share one. With 0, a vector has one for each.
  int64_t block = 0;
};

/// The result has the type of `scale`. `zero` may be nothing.
Array dequantize(const Datum &x, Array scale, const Datum &zero, Granularity granularity = {});
/// The f32 values of the node's inputs at these positions.
Array dequantizeInput(Node &node, size_t x, size_t scale, size_t zero, int64_t axis = 1);

/// The result has the type of `zero`.
Datum quantize(Array x, Array scale, const Datum &zero, Granularity granularity = {},
               bool saturates = true);
/// With the scale at this position among the node's inputs, and the zero point after it.
Datum quantizeOutput(Node &node, Array y, size_t scale, int64_t axis = 1);

/// Codes of u8 whose range covers that of `x` and 0, with their scale and zero point.
Arrays quantizeDynamically(Array x);

/// An i32 bias in the scale of a product of the inputs whose scales are at these positions.
std::optional<Array> dequantizeBias(Node &node, size_t bias, size_t leftScale, size_t rightScale);

} // namespace plait::importer
