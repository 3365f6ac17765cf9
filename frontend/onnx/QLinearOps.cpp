// The 8-bit ops that ONNX Runtime's quantizer writes.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"
#include "frontend/onnx/Quantized.h"

namespace plait::importer {
namespace {

/// The input at `index`, whose scale and zero point follow it.
Array operand(Node &node, size_t index, int64_t axis = 1) {
  return dequantizeInput(node, index, index + 1, index + 2, axis);
}

template <Array (*Apply)(const Operand &, const Operand &)> Datum binary(Node &node) {
  return quantizeOutput(node, Apply(operand(node, 0), operand(node, 3)), 6);
}

template <Array (*Apply)(Node &, Array)> Datum unary(Node &node) {
  return quantizeOutput(node, Apply(node, operand(node, 0)), 3);
}

template <Array (*Apply)(Node &, Array)> Array inEitherLayout(Node &node, Array x) {
  auto layer = [&](Array y) { return Apply(node, y); };
  return node.flag("channels_last") ? onChannelsLast(x, layer) : layer(x);
}

Array applyGlobalMean(Node &, Array x) { return mean(x, axisRange(2, x.rank()), true); }
Array applyLeakyRelu(Node &node, Array x) { return leakyRelu(x, node.real("alpha", 0.01F)); }
Array applySigmoid(Node &, Array x) { return sigmoid(x); }

Array applySoftmax(Node &node, Array x) {
  int64_t axis = normalizeAxis(node.integer("axis", -1), x.rank());
  if (node.get<int64_t>("opset") >= 13)
    return softmax(x, axis);
  return reshape(softmax(flatten(x, axis, x.rank())), x.shape());
}

Datum importConcat(Node &node) {
  Arrays parts;
  for (size_t index = 2; node.datum(index); index += 3)
    parts.push_back(quantizeOutput(node, operand(node, index), 0).tensor());
  return concatenate(parts, node.get<int64_t>("axis"));
}

Datum importWhere(Node &node) {
  return quantizeOutput(node, where(node.input(0), operand(node, 1), operand(node, 4)), 7);
}

Datum importQGemm(Node &node) {
  Array y = gemm(node, operand(node, 0), operand(node, 3, node.flag("transB") ? 0 : 1),
                 dequantizeBias(node, 6, 1, 4), node.real("alpha", 1));
  return node.datum(7) ? quantizeOutput(node, y, 7) : y;
}

Array importDynamicQuantizeMatMul(Node &node) {
  Arrays a = quantizeDynamically(node.input(0));
  return node.plusInput(matmul(dequantize(Datum(a[0]), a[1], a[2]), operand(node, 1, -1)), 4);
}

Array importMatMulIntegerToFloat(Node &node) {
  Array scale = widen(node.input(2)), weights = dequantizeInput(node, 1, 3, 5, -1);
  // A vector of the input's scales goes by the result's columns, like the weights' own.
  Array y =
      scale.rank() == 1 && scale.count() != 1
          ? matmul(dequantize(node.datum(0), scalar(node.graph, 1, scale.dtype()), node.datum(4)),
                   weights) *
                scale
          : matmul(dequantizeInput(node, 0, 2, 4, -2), weights);
  return astype(node.plusInput(y, 6), node.input(2).dtype());
}

Arrays importQAttention(Node &node) {
  Array y = matmul(dequantizeInput(node, 0, 3, 6), dequantizeInput(node, 1, 4, 7, -1));
  return fusedAttention(node, node.plusInput(y, 2), node.optionalInput(5), node.optionalInput(8),
                        std::nullopt);
}

// The weights are transposed. The activations stay floats, which is the more accurate.
Arrays importDynamicQuantizeLstm(Node &node) {
  auto weights = [&](size_t index, size_t scale) {
    auto perDirection = [&](size_t at) {
      return reshape(node.input(at), {node.input(index).size(0), 1, -1});
    };
    return swapAxes(dequantize(node.input(index), perDirection(scale), perDirection(scale + 1)), 1,
                    2);
  };
  return lstm(node, weights(1, 8), weights(2, 10));
}

constexpr Converter kConverters[] = {
    {"com.microsoft.DynamicQuantizeLSTM", importDynamicQuantizeLstm},
    {"com.microsoft.DynamicQuantizeMatMul", importDynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", importMatMulIntegerToFloat},
    {"com.microsoft.QAttention", importQAttention},
    {"com.microsoft.QGemm", importQGemm},
    {"com.microsoft.QLinearAdd", binary<add>},
    {"com.microsoft.QLinearAveragePool", unary<inEitherLayout<averagePool>>},
    {"com.microsoft.QLinearConcat", importConcat},
    {"com.microsoft.QLinearGlobalAveragePool", unary<inEitherLayout<applyGlobalMean>>},
    {"com.microsoft.QLinearLeakyRelu", unary<applyLeakyRelu>},
    {"com.microsoft.QLinearMul", binary<multiply>},
    {"com.microsoft.QLinearSigmoid", unary<applySigmoid>},
    {"com.microsoft.QLinearSoftmax", unary<applySoftmax>},
    {"com.microsoft.QLinearWhere", importWhere},
};

} // namespace

Converters qlinearConverters() { return kConverters; }

} // namespace plait::importer
