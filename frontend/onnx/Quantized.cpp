#include "frontend/onnx/Quantized.h"

#include "frontend/array/Ops.h"
#include "frontend/array/Quantization.h"

namespace plait::importer {
namespace {

/// Gives a scale or zero point the rank of `x`, and leaves its blocks as they are.
Array linedUp(Array parameter, Array x, Granularity granularity) {
  if (parameter.count() == 1)
    return reshape(parameter, Shape(x.rank(), 1));
  if (parameter.rank() == 1)
    parameter = alongAxis(parameter, granularity.axis, x.rank());
  if (parameter.rank() > x.rank() || granularity.block < 0)
    throw Error("the scales or zero points {} do not suit {}", parameter, x);
  parameter = expandDims(parameter, axisRange(0, x.rank() - parameter.rank()));
  Shape shape = x.shape();
  if (granularity.block > 0)
    shape[normalizeAxis(granularity.axis, x.rank())] =
        ceilDiv(x.size(granularity.axis), granularity.block);
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (parameter.size(axis) == 1)
      shape[axis] = 1;
  return withShape(parameter, shape);
}

/// The same, but so that it broadcasts to `x`.
Array spread(Array parameter, Array x, Granularity granularity) {
  parameter = linedUp(parameter, x, granularity);
  auto [axis, block] = granularity;
  if (block == 0 || parameter.count() == 1 || parameter.size(axis) == 1)
    return parameter;
  return narrow(repeat(parameter, block, axis), axis, 0, x.size(axis));
}

bool hasFloatCodes(const Datum &x) { return isFloat(x.values().dtype()); }

} // namespace

Array dequantize(const Datum &x, Array scale, const Datum &zero, Granularity granularity) {
  Array codes = x.values();
  if (hasFloatCodes(x) || (zero && hasFloatCodes(zero))) {
    Array centered = zero ? codes - widen(spread(zero.values(), codes, granularity)) : codes;
    return astype(centered * spread(scale, codes, granularity), scale.dtype());
  }
  auto [axis, block] = granularity;
  bool hasWholeBlocks =
      block <= 0 || (codes.size(axis).constant() && mod(codes.size(axis), block) == 0);
  auto fit = hasWholeBlocks ? linedUp : spread;
  Array zeros =
      zero ? astype(zero.values(), codes.dtype()) : scalar(codes.graph(), 0, codes.dtype());
  Array wide = bytesOf(codes.dtype()) > 1 ? widen(scale) : scale; // A half would round the codes.
  Arrays both = broadcastArrays({fit(wide, codes, granularity), fit(zeros, codes, granularity)});
  return astype(array::dequantize(codes, both[0], both[1], x.format ? 4 : 8), scale.dtype());
}

Array dequantizeInput(Node &node, size_t x, size_t scale, size_t zero, int64_t axis) {
  return dequantize(node.datum(x), widen(node.input(scale)), node.datum(zero), {axis});
}

Datum quantize(Array x, Array scale, const Datum &zero, Granularity granularity, bool saturates) {
  Array scaled = x / spread(scale, x, granularity), offset = spread(zero.values(), x, granularity);
  if (hasFloatCodes(zero))
    return convert(where(equal(offset, 0), scaled, scaled + offset), zero.type(), {saturates});
  Array whole = widen(round(scaled)) + offset;
  if (zero.format)
    whole = clip(whole, zero.format->lowest(), zero.format->highest());
  return {astype(whole, offset.dtype()), zero.format}; // The conversion saturates.
}

Datum quantizeOutput(Node &node, Array y, size_t scale, int64_t axis) {
  Datum zero = node.datum(scale + 1);
  return quantize(y, widen(node.input(scale)),
                  zero ? zero : scalar(node.graph, 0, node.input(0).dtype()), {axis});
}

Arrays quantizeDynamically(Array x) {
  Ints all = axisRange(0, x.rank());
  Array low = minimum(min(x, all), 0), high = maximum(max(x, all), 0);
  Array scale = where(equal(low, high), 1, (high - low) / 255);
  Array zero = astype(round(-low / scale), DType::U8);
  return {quantize(x, scale, zero).codes(), scale, zero};
}

std::optional<Array> dequantizeBias(Node &node, size_t bias, size_t leftScale, size_t rightScale) {
  if (!node.datum(bias))
    return std::nullopt;
  Array scale = widen(node.input(leftScale)) * widen(node.input(rightScale));
  return dequantize(node.datum(bias), scale, {}, {-1});
}

} // namespace plait::importer
