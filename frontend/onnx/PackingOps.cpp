// Ops on codes that share bytes.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"
#include "frontend/onnx/Quantized.h"

#include <bit>

namespace plait::importer {
namespace {

Array toWeights(Node &node, const std::vector<double> &table, Array codes) {
  return take(astype(realVector(node.graph, table), DType::F32), codes, 0);
}

int64_t positive(Node &node, std::string_view name, std::optional<int64_t> otherwise = {}) {
  int64_t value = otherwise ? node.integer(name, *otherwise) : node.get<int64_t>(name);
  if (value < 1 || value > Expr::kLargestSize)
    throw Error("{} cannot be {}", name, value);
  return value;
}

/// Groups of digits in some radix, each of which is stored as one field of bits.
struct Digits {
  explicit Digits(Node &node) {
    bool hasBits = node.find<int64_t>("bits").has_value();
    radix = hasBits ? int64_t{1} << std::min<int64_t>(positive(node, "bits"), 9)
                    : positive(node, "radix");
    int64_t size = hasBits ? 1 : positive(node, "group_size"), power = 1;
    while (std::ssize(powers) < size) {
      powers.emplace_back(power);
      if (radix < 2 || radix > 256 || __builtin_mul_overflow(power, radix, &power))
        throw Error("groups of {} digits in radix {} are not possible", size, radix);
    }
    bits = std::bit_width<uint64_t>(power - 1);
  }

  int64_t radix, bits;
  Shape powers;
};

Array importPack(Node &node) {
  Digits digits(node);
  int64_t axis = node.integer("axis", -1);
  Array groups = inGroups(swapAxes(node.input(0), axis, -1), std::ssize(digits.powers));
  Array fields = sum(groups * sizeVector(node.graph, digits.powers), {-1});
  DType word = node.find<DType>("output_type").value_or(DType::U8);
  return swapAxes(packBits(fields, digits.bits, word), axis, -1);
}

Array importUnpack(Node &node) {
  Digits digits(node);
  int64_t axis = node.integer("axis", -1);
  Array words = swapAxes(node.input(0), axis, -1);
  Expr count = sizeFrom(node.scalarInput(1));
  Array fields = unpackBits(words, digits.bits, ceilDiv(count, std::ssize(digits.powers)));
  Array codes =
      fmod(expandDims(fields, {-1}) / sizeVector(node.graph, digits.powers), digits.radix);
  codes = narrow(flatten(codes, words.rank() - 1, codes.rank()), -1, 0, count);
  return swapAxes(astype(codes, DType::U8), axis, -1);
}

/// GGUF's formats whose blocks have 32 elements: a scale, maybe an offset, and then the codes.
struct GgufFormat {
  int64_t bits;
  bool hasOffset = false;
  int64_t scaleBytes = 2;
  /// What the codes stand for, if they are not evenly spaced.
  std::vector<double> table = {};
};

Array halfAt(Array blocks, int64_t byte) {
  return widen(bitcast(packBits(narrow(blocks, 1, byte, 2), 8, DType::U16), DType::F16));
}

/// Each byte has one element of the first half of its block, and one of the second.
Array ggufCodes(Array bytes, int64_t bits) {
  if (bits == 8)
    return bitcast(bytes, DType::I8);
  Array pairs = narrow(bytes, 1, bytes.size(1) - 16, 16);
  Array codes = concatenate({bitwiseAnd(pairs, 15), rightShift(pairs, 4)}, 1);
  return bits == 4 ? codes : codes + unpackBits(narrow(bytes, 1, 0, 4), 1, 32) * 16;
}

Array importDequantizePacked(Node &node) {
  constexpr int64_t kBlock = 32;
  node.get<std::string>("format");
  auto [bits, hasOffset, scaleBytes, table] = node.choice<GgufFormat>(
      "format",
      {{"gguf:q4_0", {4}},
       {"gguf:q4_1", {4, true}},
       {"gguf:q5_0", {5}},
       {"gguf:q5_1", {5, true}},
       {"gguf:q8_0", {8}},
       {"gguf:iq4_nl",
        {4, false, 2, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}}},
       {"gguf:mxfp4", {4, false, 1, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}}}});
  Ints sizes = node.get<Ints>("shape");
  int64_t header = scaleBytes + (hasOffset ? 2 : 0), payload = kBlock * bits / 8;
  Array blocks = reshape(node.input(0), {countElements(sizes) / kBlock, header + payload});
  Array codes = ggufCodes(narrow(blocks, 1, header, payload), bits);
  Array scale =
      scaleBytes == 2
          ? halfAt(blocks, 0)
          : astype(power(2, astype(narrow(blocks, 1, 0, 1), DType::F64) - 128), DType::F32);
  Array zero = scalar(node.graph, hasOffset || bits == 8 ? 0 : 1 << (bits - 1), codes.dtype());
  Array y = table.empty() ? dequantize(Datum(codes, bits == 4 ? &kUInt4 : nullptr), scale, zero)
                          : toWeights(node, table, codes) * scale;
  y = reshape(hasOffset ? y + halfAt(blocks, 2) : y, {sizes.begin(), sizes.end()});
  return astype(y, node.find<DType>("output_dtype").value_or(DType::F32));
}

Datum unpacked(Array bytes, int64_t bits, const Expr &count) {
  if (bits > 8)
    throw Error("codes of {} bits are not supported", bits);
  return {astype(unpackBits(bytes, bits, count), DType::U8), bits <= 4 ? &kUInt4 : nullptr};
}

/// Packed zero points, which are in the middle of the range if there are none.
Datum unpackedZeros(Node &node, std::optional<Array> bytes, int64_t bits, const Expr &count) {
  return bytes ? unpacked(*bytes, bits, count) : scalar(node.graph, 1 << (bits - 1), DType::U8);
}

// A lower `accuracy_level` only permits rounding the input.
Array importMatMulNBits(Node &node) {
  node.ignore({"accuracy_level"});
  if (node.flag("weight_prepacked"))
    throw Error("weights that are packed for a GPU are not supported");
  int64_t depth = positive(node, "K"), width = positive(node, "N"),
          bits = positive(node, "bits", 4);
  Granularity granularity{1, positive(node, "block_size")};
  Expr blocks = ceilDiv(depth, granularity.block);
  auto byRow = [&](Array x) { return reshape(x, {width, -1}); };
  Datum codes = unpacked(byRow(node.input(1)), bits, blocks * granularity.block);
  Array scales = reshape(node.input(2), {width, blocks});
  std::optional<Array> given = node.optionalInput(3);
  given = given ? std::optional(byRow(*given)) : std::nullopt;
  Datum zeros =
      given && isFloat(given->dtype()) ? *given : unpackedZeros(node, given, bits, blocks);
  if (std::optional<Array> groups = node.optionalInput(4)) {
    codes.arrays[0] = narrow(codes.codes(), 1, 0, groups->size(0));
    scales = take(scales, *groups, 1);
    zeros = given ? take(zeros.codes(), *groups, 1) : zeros;
    granularity.block = 1;
  }
  Array weights = narrow(dequantize(codes, scales, zeros, granularity), 1, 0, depth);
  return node.plusInput(matmul(node.input(0), swapAxes(weights, 0, 1)), 5);
}

// bitsandbytes has the first code of a byte in its high bits, and a table for what they stand for.
Array importMatMulBnb4(Node &node) {
  const std::vector<double> floats{0,    1.0 / 192,  2.0 / 3,  1,  1.0 / 3,  0.5,  1.0 / 6,  0.25,
                                   -0.0, -1.0 / 192, -2.0 / 3, -1, -1.0 / 3, -0.5, -1.0 / 6, -0.25};
  const std::vector<double> quantiles{
      -1,         -0.69619280, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0,
      0.07958030, 0.16093020,  0.24611230,  0.33791524,  0.44070983,  0.56261700,  0.72295684,  1};
  node.ignore({"training_mode"});
  Shape shape{positive(node, "N"), positive(node, "K")};
  Array bytes = reshape(node.input(1), {-1});
  Array codes = flatten(stack({rightShift(bytes, 4), bitwiseAnd(bytes, 15)}, 1), 0, 2);
  Array values = toWeights(node, node.flag("quant_type") ? quantiles : floats,
                           narrow(codes, 0, 0, product(shape)));
  Array weights =
      reshape(dequantize(values, node.input(2), {}, {0, positive(node, "block_size")}), shape);
  return matmul(node.input(0), node.flag("transB", true) ? swapAxes(weights, 0, 1) : weights);
}

// Rows are picked first wherever that is possible, so that the table stays as it is stored.
Array importGatherBlockQuantized(Node &node) {
  Datum table = node.datum(0), zeros = node.datum(3);
  table.codes();
  Array scales = node.input(2), indices = node.input(1);
  int64_t rank = scales.rank(), bits = positive(node, "bits", 4);
  int64_t axis = normalizeAxis(node.integer("gather_axis", 0), rank);
  Granularity granularity{normalizeAxis(node.integer("quantize_axis", 1), rank),
                          node.integer("block_size", 128)};
  bool picksFirst = axis != granularity.axis;
  for (Array *x : {&table.arrays[0], &scales, zeros ? &zeros.arrays[0] : nullptr})
    if (picksFirst && x && (x->size(axis) != 1 || x == &table.arrays[0]))
      *x = take(*x, reshape(indices, {indices.count()}), axis);
  if (!table.format) {
    table = unpacked(table.codes(), bits, floorDiv(table.codes().size(-1) * 8, bits));
    zeros = unpackedZeros(node, zeros ? std::optional(zeros.tensor()) : std::nullopt, bits,
                          scales.size(-1));
  }
  Array y = dequantize(table, scales, zeros, granularity);
  return picksFirst ? unflatten(y, axis, indices.shape()) : take(y, indices, axis);
}

constexpr Converter kConverters[] = {
    {"DequantizePacked", importDequantizePacked},
    {"Pack", importPack},
    {"Unpack", importUnpack},
    {"com.microsoft.GatherBlockQuantized", importGatherBlockQuantized},
    {"com.microsoft.MatMulBnb4", importMatMulBnb4},
    {"com.microsoft.MatMulNBits", importMatMulNBits},
};

} // namespace

Converters packingConverters() { return kConverters; }

} // namespace plait::importer
