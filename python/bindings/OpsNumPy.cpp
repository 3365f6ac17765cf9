// frontend/array/numpy. An argument crosses as a pair: its value, and whether it is weak.
#include "frontend/array/numpy/Reductions.h"
#include "frontend/array/numpy/Strides.h"
#include "frontend/array/numpy/Subscript.h"
#include "frontend/array/numpy/Ufuncs.h"
#include "python/bindings/Casters.h"
#include "python/bindings/Ops.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

namespace plait::python {
namespace {

using namespace array::numpy;
using namespace nb::literals;
using array::Array, array::Ints;

using Pair = std::pair<Array, bool>;

Argument toArgument(const Pair &pair) { return {pair.first, pair.second}; }

std::optional<Argument> toArgument(const std::optional<Pair> &pair) {
  return pair ? std::optional(toArgument(*pair)) : std::nullopt;
}

Arguments toArguments(const std::vector<Pair> &pairs) {
  Arguments arguments;
  for (const Pair &pair : pairs)
    arguments.push_back(toArgument(pair));
  return arguments;
}

Item toItem(nb::handle item) {
  if (item.is_none())
    return NewAxis();
  if (item.is(nb::ellipsis()))
    return Ellipsis();
  if (nb::isinstance<TracedValue>(item))
    return toValue(item);
  if (!nb::isinstance<nb::slice>(item))
    return nb::cast<Expr>(item);
  auto end = [&](const char *name) { return nb::cast<std::optional<Expr>>(item.attr(name)); };
  return Range{end("start"), end("stop"), nb::cast<int64_t>(item.attr("step"))};
}

Items toItems(const nb::list &list) {
  Items items;
  for (nb::handle item : list)
    items.push_back(toItem(item));
  return items;
}

void bindTypes(nb::module_ &ops) {
  nb::enum_<Casting>(ops, "Casting")
      .value("no", Casting::No)
      .value("safe", Casting::Safe)
      .value("same_kind", Casting::SameKind)
      .value("unsafe", Casting::Unsafe);
  ops.def("float_for", floatFor);
  ops.def("result_type", [](const std::vector<Pair> &x) { return resultType(toArguments(x)); });
  ops.def("promote", [](const std::vector<Pair> &x) { return promote(toArguments(x)); });
  ops.def("convert", [](const Pair &x, DType dtype, Casting casting) {
    return convert(toArgument(x), dtype, casting);
  });
  ops.def("store", store);
}

void bindUfuncs(nb::module_ &ops) {
  ops.def(
      "ufunc",
      [](std::string_view name, const std::vector<Pair> &arguments, std::optional<DType> dtype,
         Casting casting, std::optional<Array> out, std::optional<Array> where) {
        return applyUfunc(name, toArguments(arguments), {dtype, casting, out, where});
      },
      "name"_a, "arguments"_a, "dtype"_a.none(), "casting"_a, "out"_a.none(), "where"_a.none());
  ops.def(
      "clip",
      [](Array x, const std::optional<Pair> &low, const std::optional<Pair> &high) {
        return clip(x, toArgument(low), toArgument(high));
      },
      "x"_a, "low"_a.none(), "high"_a.none());
  ops.def("where", [](Array condition, const Pair &onTrue, const Pair &onFalse) {
    return choose(condition, toArgument(onTrue), toArgument(onFalse));
  });
  ops.def("round", roundTo);
  ops.def("einsum", [](std::string_view equation, const std::vector<Pair> &operands) {
    return array::numpy::einsum(equation, toArguments(operands));
  });
}

void makeOptions(ReduceOptions *self, const Ints &axes, bool keepDims, std::optional<DType> dtype,
                 std::optional<Array> where, const std::optional<Pair> &initial) {
  new (self) ReduceOptions{axes, keepDims, dtype, where, toArgument(initial)};
}

void bindReductions(nb::module_ &ops) {
  nb::class_<ReduceOptions>(ops, "ReduceOptions")
      .def("__init__", makeOptions, "axes"_a, "keepdims"_a, "dtype"_a.none(), "where"_a.none(),
           "initial"_a.none());
  ops.def("reduce", array::numpy::reduce);
  ops.def("accumulate", accumulate, "name"_a, "x"_a, "axis"_a, "dtype"_a.none());
  ops.def("mean", array::numpy::mean);
  ops.def("variance", array::numpy::variance);
}

void bindSubscripts(nb::module_ &ops) {
  ops.def("subscript", [](Array x, const nb::list &items) { return subscript(x, toItems(items)); });
  ops.def("assign", [](Array x, const nb::list &items, const Pair &value) {
    return assign(x, toItems(items), toArgument(value));
  });
  ops.def("ufunc_at", [](std::string_view name, Array x, const nb::list &items, const Pair &value) {
    return applyAt(name, x, toItems(items), toArgument(value));
  });
  ops.def("nonzero", nonzero, "x"_a, "size"_a.none(), "fill"_a);
  ops.def("subscript_strides", [](Array x, const Shape &strides, const nb::list &items) {
    return subscriptStrides(x, strides, toItems(items));
  });
  ops.def("strides_like", stridesLike);
  ops.def("reshaped_strides", reshapedStrides);
}

} // namespace

void bindNumPyRules(nb::module_ &ops) {
  bindTypes(ops);
  bindUfuncs(ops);
  bindReductions(ops);
  bindSubscripts(ops);
}

} // namespace plait::python
