// The builder's own rules, as operators and methods of `_core.Value`. A frontend that has settled
// the element types itself writes `(x * 0.5).exp()` as frontend/array does.
#include "frontend/array/Ops.h"
#include "python/bindings/Casters.h"
#include "python/bindings/Ops.h"

namespace plait::python {
namespace {

array::Operand toOperand(nb::handle object) {
  if (nb::isinstance<TracedValue>(object))
    return toValue(object);
  if (nb::isinstance<nb::float_>(object))
    return nb::cast<double>(object);
  return nb::cast<Expr>(object);
}

} // namespace
} // namespace plait::python

// NOLINTBEGIN(readability-identifier-naming): nanobind looks for these names.
template <>
struct nanobind::detail::type_caster<plait::array::Operand>
    : plait::python::LateCaster<plait::array::Operand, plait::python::toOperand> {
  static constexpr auto Name = const_name<plait::python::TracedValue>() +
                               const_name(" | float | ") +
                               const_name<plait::python::SymbolicSize>();

  bool from_python(handle object, uint8_t, cleanup_list *) noexcept {
    return accept(object, isinstance<plait::python::TracedValue>(object) ||
                              isinstance<plait::python::SymbolicSize>(object) ||
                              isinstance<float_>(object) || isinstance<int_>(object));
  }
};
// NOLINTEND(readability-identifier-naming)

namespace plait::python {
namespace {

using namespace array;
using namespace nb::literals;
using Class = nb::class_<TracedValue>;

template <typename Function> struct Method {
  const char *name;
  Function *function;
};
using Binary = Array(const Operand &, const Operand &);

constexpr Method<Binary> kOperators[] = {
    {"add", add},        {"sub", subtract},         {"mul", multiply},
    {"truediv", divide}, {"floordiv", floorDivide}, {"mod", remainder},
    {"pow", power},      {"and", bitwiseAnd},       {"or", bitwiseOr},
    {"xor", bitwiseXor}, {"lshift", leftShift},     {"rshift", rightShift},
};

constexpr Method<Binary> kBinary[] = {
    {"__lt__", less}, {"__le__", lessEqual}, {"__gt__", greater},  {"__ge__", greaterEqual},
    {"eq", equal},    {"ne", notEqual},      {"minimum", minimum}, {"maximum", maximum},
    {"fmod", fmod},   {"atan2", arctan2},
};

constexpr Method<Array(Array, Array)> kOfTwoArrays[] = {
    {"__matmul__", matmul}, {"hypot", hypot},         {"copysign", copysign},
    {"attains", attains},   {"nextafter", nextAfter},
};

constexpr Method<Array(Array)> kUnary[] = {
    {"__neg__", negative}, {"__invert__", bitwiseNot},
    {"widen", widen},      {"abs", abs},
    {"floor", floor},      {"ceil", ceil},
    {"round", round},      {"trunc", trunc},
    {"sqrt", sqrt},        {"exp", exp},
    {"expm1", expm1},      {"log", log},
    {"log1p", log1p},      {"erf", erf},
    {"sin", sin},          {"cos", cos},
    {"tan", tan},          {"asin", arcsin},
    {"acos", arccos},      {"atan", arctan},
    {"sinh", sinh},        {"cosh", cosh},
    {"tanh", tanh},        {"asinh", arcsinh},
    {"acosh", arccosh},    {"atanh", arctanh},
    {"isnan", isNan},      {"isinf", isInf},
    {"signbit", signbit},
};

constexpr Method<Array(Array, const Ints &, bool)> kReductions[] = {
    {"sum", sum}, {"prod", prod}, {"min", min}, {"max", max}, {"mean", mean},
};

void bindElementwise(Class &value) {
  for (auto [name, apply] : kOperators) {
    value.def(fmt::format("__{}__", name).c_str(),
              [apply](Array a, const Operand &b) { return apply(a, b); });
    value.def(fmt::format("__r{}__", name).c_str(),
              [apply](Array b, const Operand &a) { return apply(a, b); });
  }
  for (auto [name, apply] : kBinary)
    value.def(name, [apply](Array a, const Operand &b) { return apply(a, b); });
  for (auto [name, apply] : kOfTwoArrays)
    value.def(name, apply);
  for (auto [name, apply] : kUnary)
    value.def(name, apply);
  value.def("astype", astype)
      .def("logarithm", logarithm)
      .def("select", [](Array condition, const Operand &a, const Operand &b) {
        return where(condition, a, b);
      });
}

void bindReductions(Class &value) {
  for (auto [name, apply] : kReductions)
    value.def(name, apply, "axes"_a, "keepdims"_a = false);
  value.def("cumsum", [](Array x, int64_t axis) { return cumsum(x, axis); })
      .def("cumprod", [](Array x, int64_t axis) { return cumprod(x, axis); });
}

std::vector<Span> alongOneAxis(Array x, int64_t axis, const Span &span) {
  std::vector<Span> spans;
  for (const Expr &size : x.shape())
    spans.push_back({0, size});
  spans[normalizeAxis(axis, x.rank())] = span;
  return spans;
}

void bindMovement(Class &value) {
  value.def("reshape", reshape)
      .def("permute", transpose)
      .def("swap_axes", swapAxes)
      .def("broadcast_to", broadcastTo)
      .def("along_axis", alongAxis)
      .def("flip", flip)
      .def("narrow", narrow)
      .def("split", split)
      .def("take", take)
      .def("take_one", takeOne)
      .def("take_along_axis", takeAlongAxis)
      .def("put_along_axis", putAlongAxis)
      .def("scatter", scatter)
      .def("take_span",
           [](Array x, int64_t axis, const Expr &start, const Expr &count, int64_t step) {
             return takeBox(x, alongOneAxis(x, axis, {start, count, step}));
           })
      .def("replace_span", [](Array x, int64_t axis, const Expr &start, int64_t step, Array part) {
        return replaceBox(x, alongOneAxis(x, axis, {start, part.size(axis), step}), part);
      });
}

} // namespace

void bindValueMethods(nb::module_ &ops, nb::handle type) {
  nb::enum_<Reduction>(ops, "Reduction")
      .value("add", Reduction::Add)
      .value("mul", Reduction::Mul)
      .value("min", Reduction::Min)
      .value("max", Reduction::Max)
      .value("replace", Reduction::Replace);
  auto value = nb::borrow<Class>(type);
  bindElementwise(value);
  bindReductions(value);
  bindMovement(value);
}

} // namespace plait::python
