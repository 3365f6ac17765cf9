// Linear quantization, where a real number is (integer - zero point) * scale.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

/// Lines a scale or zero point up with `x`. It is for all of `x` or for each position on `axis`.
Array perAxis(Array parameter, Array x, int64_t axis) {
  if (parameter.count() == 1)
    return reshape(parameter, {});
  return parameter.rank() == 1 ? alongAxis(parameter, axis, x.rank()) : parameter;
}

/// The same for the ops that also allow one for each block of positions.
Array perBlock(Node &node, Array parameter) {
  Array x = node.input(0);
  int64_t axis = node.integer("axis", 1), block = node.integer("block_size", 0);
  if (block == 0)
    return perAxis(parameter, x, axis);
  return narrow(repeat(parameter, block, axis), axis, 0, x.size(axis));
}

/// A type attribute for which 0 means none.
DType typeOr(Node &node, std::string_view name, DType otherwise) {
  return node.integer(name, 0) == 0 ? otherwise : node.get<DType>(name);
}

/// The final conversion saturates.
Array quantize(Array scaled, Array zeroPoint) {
  return astype(widen(round(scaled)) + zeroPoint, zeroPoint.dtype());
}

Array importQuantizeLinear(Node &node) {
  node.ignore({"saturate"}); // It is for 8-bit floats.
  Array scale = perBlock(node, node.input(1));
  DType precision = typeOr(node, "precision", isFloat(scale.dtype()) ? scale.dtype() : DType::F32);
  DType dtype = typeOr(node, "output_dtype", DType::U8);
  std::optional<Array> zeroPoint = node.optionalInput(2);
  return quantize(astype(node.input(0), precision) / astype(scale, precision),
                  zeroPoint ? perBlock(node, *zeroPoint) : scalar(node.graph, 0, dtype));
}

Array importDequantizeLinear(Node &node) {
  Array x = astype(node.input(0), DType::F32), scale = perBlock(node, node.input(1));
  if (std::optional<Array> zeroPoint = node.optionalInput(2))
    x = x - perBlock(node, *zeroPoint);
  return astype(x * scale, typeOr(node, "output_dtype", scale.dtype()));
}

// The range of u8 covers the input's range and 0.
Arrays importDynamicQuantizeLinear(Node &node) {
  Array x = node.input(0);
  Ints all = axisRange(0, x.rank());
  Array low = minimum(min(x, all), 0), high = maximum(max(x, all), 0);
  Array scale = where(equal(low, high), 1, (high - low) / 255);
  Array zeroPoint = astype(round(-low / scale), DType::U8);
  return {quantize(x / scale, zeroPoint), scale, zeroPoint};
}

/// An input as i32, less its zero point, which may vary along `axis`.
Array centered(Node &node, size_t index, size_t zeroPointIndex, int64_t axis) {
  Array x = astype(node.input(index), DType::I32);
  std::optional<Array> zeroPoint = node.optionalInput(zeroPointIndex);
  return zeroPoint ? x - perAxis(*zeroPoint, x, axis) : x;
}

Array importMatMulInteger(Node &node) {
  return matmul(centered(node, 0, 2, -2), centered(node, 1, 3, -1));
}

Array importConvInteger(Node &node) {
  return convolve(node, centered(node, 0, 2, 1), centered(node, 1, 3, 0), std::nullopt);
}

/// Ends a QLinear op, whose operands' scales may vary along these axes of its `sums`.
Array requantize(Node &node, Array sums, int64_t leftAxis, int64_t rightAxis) {
  auto parameter = [&](size_t index, int64_t axis) {
    return widen(perAxis(node.input(index), sums, axis));
  };
  Array factor = parameter(1, leftAxis) * parameter(4, rightAxis) / parameter(6, leftAxis);
  return quantize(sums * factor, parameter(7, leftAxis));
}

Array importQLinearMatMul(Node &node) {
  return requantize(node, matmul(centered(node, 0, 2, -2), centered(node, 3, 5, -1)), -2, -1);
}

Array importQLinearConv(Node &node) {
  Array x = centered(node, 0, 2, 1), weights = centered(node, 3, 5, 0);
  return requantize(node, convolve(node, x, weights, node.optionalInput(8)), 1, 1);
}

constexpr Converter kConverters[] = {
    {"ConvInteger", importConvInteger},
    {"DequantizeLinear", importDequantizeLinear},
    {"DynamicQuantizeLinear", importDynamicQuantizeLinear},
    {"MatMulInteger", importMatMulInteger},
    {"QLinearConv", importQLinearConv},
    {"QLinearMatMul", importQLinearMatMul},
    {"QuantizeLinear", importQuantizeLinear},
};

} // namespace

Converters quantizationConverters() { return kConverters; }

} // namespace plait::importer
