#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

#include <limits>
#include <numeric>

namespace plait::importer {
namespace {

using Binary = Array (*)(const Operand &, const Operand &);

template <Array (*Apply)(Array)> Array unary(Node &node) { return Apply(node.input(0)); }

/// Where the builder makes integers floats, ONNX keeps their type.
template <Array (*Apply)(Array)> Array real(Node &node) {
  return astype(Apply(node.input(0)), node.input(0).dtype());
}

/// Before opset 7, the second operand broadcasts only on request, and from `axis` on.
Array secondOperand(Node &node, std::optional<int64_t> usualAxis = {}) {
  Array x = node.input(0), y = node.input(1);
  if (node.opset >= 7)
    return y;
  node.ignore({"broadcast"});
  std::optional<int64_t> axis = node.find<int64_t>("axis") ? node.find<int64_t>("axis") : usualAxis;
  return axis ? expandDims(y, axisRange(y.rank(), x.rank() - normalizeAxis(*axis, x.rank()))) : y;
}

template <Binary Apply> Array binary(Node &node) {
  return Apply(node.input(0), secondOperand(node));
}

// Before opset 7, a vector of slopes has one for each channel.
Array importPRelu(Node &node) {
  bool hasChannels = node.input(0).rank() > 1 && node.input(1).rank() == 1;
  return leakyRelu(node.input(0),
                   secondOperand(node, hasChannels ? std::optional(1) : std::nullopt));
}

template <Binary Apply> Array variadic(Node &node) {
  Arrays inputs = node.inputs();
  return std::accumulate(inputs.begin() + 1, inputs.end(), inputs[0], Apply);
}

Array importMean(Node &node) { return variadic<add>(node) / node.inputs().size(); }

// The result has the type of the base, whatever the exponent's is.
Array importPow(Node &node) {
  Array base = node.input(0), exponent = secondOperand(node);
  if (!isFloat(base.dtype()) && isFloat(exponent.dtype()))
    exponent = astype(exponent, DType::F64);
  return astype(power(base, exponent), base.dtype());
}

Array importMod(Node &node) {
  return node.flag("fmod") ? binary<fmod>(node) : binary<remainder>(node);
}

Array importBitShift(Node &node) {
  Binary shift = node.choice<Binary>("direction", {{"LEFT", leftShift}, {"RIGHT", rightShift}});
  return shift(node.input(0), node.input(1));
}

Array importIsInf(Node &node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Array x = node.datum(0).values();
  bool below = node.flag("detect_negative", true), above = node.flag("detect_positive", true);
  if (below == above)
    return below ? isInf(x) : full(node.graph, x.shape(), 0, DType::Bool);
  return equal(x, below ? -kInfinity : kInfinity);
}

Datum castTo(Node &node, ElementType type) {
  auto rounding = node.choice<Rounding>(
      "round_mode",
      {{"up", Rounding::Up}, {"down", Rounding::Down}, {"nearest", Rounding::HalfUp}});
  return convert(node.datum(0), type, {node.flag("saturate", true), rounding});
}

Datum importBitCast(Node &node) {
  Datum x = node.datum(0);
  auto [dtype, format] = node.get<ElementType>("to");
  auto bitsOf = [](ElementType type) {
    return type.format ? type.format->bits : 8 * bytesOf(type.dtype);
  };
  if (bitsOf(x.type()) != bitsOf({dtype, format}))
    throw Error("the types must have the same width");
  if (!format || format->bits == 8)
    return {dtype == DType::Bool || x.type().dtype == DType::Bool ? astype(x.codes(), dtype)
                                                                  : bitcast(x.codes(), dtype),
            format};
  return {encode(x.codes(), format->isInteger() ? *format : kUInt4), format};
}

Array importClip(Node &node) {
  Array x = node.input(0);
  auto limit = [&](std::string_view name, size_t index, Binary apply) {
    if (std::optional<double> bound = node.find<double>(name))
      x = apply(x, *bound);
    else if (std::optional<Array> bound = node.optionalInput(index))
      x = apply(x, reshape(*bound, {}));
  };
  limit("min", 1, maximum);
  limit("max", 2, minimum);
  return x;
}

Array importSelu(Node &node) {
  return elu(node.input(0), node.real("alpha", 1.67326319217681884765625)) *
         node.real("gamma", 1.05070102214813232421875);
}

Array applyGelu(Node &node, Array x) {
  return gelu(x, node.choice<bool>("approximate", {{"none", false}, {"tanh", true}}));
}

Array applySwish(Node &node, Array x) {
  double alpha = node.real("alpha", 1);
  return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
}

template <Array (*Activate)(Node &, Array)> Array gated(Node &node) {
  return astype(Activate(node, widen(node.input(0))) * node.input(1), node.input(0).dtype());
}

Array importHardSigmoid(Node &node) {
  return hardSigmoid(node.input(0), node.real("alpha", 0.2), node.real("beta", 0.5));
}

Array importShrink(Node &node) {
  Array x = node.input(0);
  double bias = node.real("bias", 0), limit = node.real("lambd", 0.5);
  return astype(where(less(x, -limit), x + bias, where(greater(x, limit), x - bias, 0)), x.dtype());
}

Array importThresholdedRelu(Node &node) {
  return where(greater(node.input(0), node.real("alpha", 1)), node.input(0), 0);
}

constexpr Converter kConverters[] = {
    {"Abs", unary<abs>},
    {"Acos", real<arccos>},
    {"Acosh", real<arccosh>},
    {"Add", binary<add>},
    {"And", binary<bitwiseAnd>},
    {"Asin", real<arcsin>},
    {"Asinh", real<arcsinh>},
    {"Atan", real<arctan>},
    {"Atanh", real<arctanh>},
    {"BitCast", importBitCast},
    {"BitShift", importBitShift},
    {"BitwiseAnd", binary<bitwiseAnd>},
    {"BitwiseNot", unary<bitwiseNot>},
    {"BitwiseOr", binary<bitwiseOr>},
    {"BitwiseXor", binary<bitwiseXor>},
    {"Cast", [](Node &node) { return castTo(node, node.get<ElementType>("to")); }},
    {"CastLike", [](Node &node) { return castTo(node, node.datum(1).type()); }},
    {"Ceil", unary<ceil>},
    {"Celu", [](Node &node) { return celu(node.input(0), node.real("alpha", 1)); }},
    {"Clip", importClip},
    {"Cos", real<cos>},
    {"Cosh", real<cosh>},
    {"Div", binary<divide>},
    {"Elu", [](Node &node) { return elu(node.input(0), node.real("alpha", 1)); }},
    {"Equal", binary<equal>},
    {"Erf", real<erf>},
    {"Exp", real<exp>},
    {"Expm1", real<expm1>},
    {"Floor", unary<floor>},
    {"GeGLU", gated<applyGelu>},
    {"Gelu", [](Node &node) { return applyGelu(node, node.input(0)); }},
    {"Greater", binary<greater>},
    {"GreaterOrEqual", binary<greaterEqual>},
    {"HardSigmoid", importHardSigmoid},
    {"HardSwish", unary<hardSwish>},
    {"Identity", [](Node &node) { return node.datum(0); }},
    {"IsInf", importIsInf},
    {"IsNaN", [](Node &node) { return isNan(node.datum(0).values()); }},
    {"LeakyRelu", [](Node &node) { return leakyRelu(node.input(0), node.real("alpha", 0.01F)); }},
    {"Less", binary<less>},
    {"LessOrEqual", binary<lessEqual>},
    {"Log", real<log>},
    {"Log1p", real<log1p>},
    {"Max", variadic<maximum>},
    {"Mean", importMean},
    {"Min", variadic<minimum>},
    {"Mish", unary<mish>},
    {"Mod", importMod},
    {"Mul", binary<multiply>},
    {"Neg", unary<negative>},
    {"Not", unary<bitwiseNot>},
    {"Or", binary<bitwiseOr>},
    {"PRelu", importPRelu},
    {"Pow", importPow},
    {"Reciprocal", real<reciprocal>},
    {"Relu", unary<relu>},
    {"Round", unary<round>},
    {"Selu", importSelu},
    {"Shrink", importShrink},
    {"Sigmoid", real<sigmoid>},
    {"Sign", unary<sign>},
    {"Sin", real<sin>},
    {"Sinh", real<sinh>},
    {"Softplus", unary<softplus>},
    {"Softsign", unary<softsign>},
    {"Sqrt", real<sqrt>},
    {"Sub", binary<subtract>},
    {"Sum", variadic<add>},
    {"SwiGLU", gated<applySwish>},
    {"Swish", [](Node &node) { return applySwish(node, node.input(0)); }},
    {"Tan", real<tan>},
    {"Tanh", real<tanh>},
    {"ThresholdedRelu", importThresholdedRelu},
    {"Where", [](Node &node) { return where(node.input(0), node.input(1), node.input(2)); }},
    {"Xor", binary<bitwiseXor>},
};

} // namespace

Converters elementwiseConverters() { return kConverters; }

} // namespace plait::importer
