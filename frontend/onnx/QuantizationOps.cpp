// The standard's quantized ops.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"
#include "frontend/onnx/Quantized.h"

namespace plait::importer {
namespace {

/// A type attribute for which 0 means none.
template <typename Type> Type typeOr(Node &node, std::string_view name, Type otherwise) {
  return node.integer(name, 0) == 0 ? otherwise : node.get<Type>(name);
}

Granularity granularityOf(Node &node) {
  return {node.integer("axis", 1), node.integer("block_size", 0)};
}

Datum importQuantizeLinear(Node &node) {
  Array scale = node.datum(1).values();
  DType precision = typeOr(node, "precision", isFloat(scale.dtype()) ? scale.dtype() : DType::F32);
  ElementType type = typeOr(node, "output_dtype", ElementType{DType::U8});
  Datum zero = node.datum(2) ? node.datum(2) : convert(sizeScalar(node.graph, 0), type);
  return quantize(astype(node.input(0), precision), astype(scale, precision), zero,
                  granularityOf(node), node.flag("saturate", true));
}

Array importDequantizeLinear(Node &node) {
  Array scale = node.datum(1).values();
  DType dtype = typeOr(node, "output_dtype", scale.dtype());
  scale = astype(scale, promoteTypes(dtype, scale.dtype()));
  return astype(dequantize(node.datum(0), scale, node.datum(2), granularityOf(node)), dtype);
}

/// An input as i32, less its zero point, which may vary along `axis`.
Array centered(Node &node, size_t index, int64_t axis) {
  return dequantize(node.input(index), scalar(node.graph, 1, DType::I32), node.datum(index + 2),
                    {axis});
}

Array importMatMulInteger(Node &node) {
  return matmul(centered(node, 0, -2), centered(node, 1, -1));
}

Array importConvInteger(Node &node) {
  return convolve(node, centered(node, 0, 1), centered(node, 1, 0), std::nullopt);
}

Datum importQLinearMatMul(Node &node) {
  Array y = matmul(dequantizeInput(node, 0, 1, 2, -2), dequantizeInput(node, 3, 4, 5, -1));
  return quantizeOutput(node, y, 6, -2);
}

Datum importQLinearConv(Node &node) {
  auto layer = [&](Array x) {
    return convolve(node, x, dequantizeInput(node, 3, 4, 5, 0), dequantizeBias(node, 8, 1, 4));
  };
  Array x = dequantizeInput(node, 0, 1, 2);
  return quantizeOutput(node, node.flag("channels_last") ? onChannelsLast(x, layer) : layer(x), 6);
}

constexpr Converter kConverters[] = {
    {"ConvInteger", importConvInteger},
    {"DequantizeLinear", importDequantizeLinear},
    {"DynamicQuantizeLinear", [](Node &node) { return quantizeDynamically(node.input(0)); }},
    {"MatMulInteger", importMatMulInteger},
    {"QLinearConv", importQLinearConv},
    {"QLinearMatMul", importQLinearMatMul},
    {"QuantizeLinear", importQuantizeLinear},
    {"com.microsoft.DequantizeLinear", importDequantizeLinear},
    {"com.microsoft.QLinearConv", importQLinearConv},
    {"com.microsoft.QuantizeLinear", importQuantizeLinear},
};

} // namespace

Converters quantizationConverters() { return kConverters; }

} // namespace plait::importer
