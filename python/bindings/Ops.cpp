// The builder's functions that Python calls as they are.
#include "python/bindings/Ops.h"

#include "frontend/array/Ops.h"
#include "frontend/array/numpy/Types.h"
#include "python/bindings/Casters.h"
#include "python/bindings/Module.h"

namespace plait::python {
namespace {

using namespace array;

/// Each is a plait.Error, and also of the class that NumPy raises.
void bindErrors(nb::module_ &ops, nb::handle error) {
  auto bases = [&](nb::handle kind) { return nb::make_tuple(error, kind); };
  nb::exception<array::numpy::TypeError> type(ops, "OperandError", bases(PyExc_TypeError));
  nb::exception<array::numpy::IndexError> index(ops, "SubscriptError", bases(PyExc_IndexError));
  nb::exception<array::numpy::OverflowError> range(ops, "RangeError", bases(PyExc_OverflowError));
}

void bindCreation(nb::module_ &ops) {
  ops.def("size_scalar", sizeScalar);
  ops.def("to_size", toSize);
  ops.def("size_from", sizeFrom);
  ops.def("bitcast", array::bitcast);
  ops.def("dequantize", dequantize);
  ops.def("iota", nb::overload_cast<Graph &, const Expr &>(arange));
  ops.def("eye", eye);
  ops.def("tril", [](Array x, Array k) { return tril(x, k); });
  ops.def("triu", [](Array x, Array k) { return triu(x, k); });
  ops.def("diag", diag);
}

void bindMovement(nb::module_ &ops) {
  nb::enum_<PadMode>(ops, "PadMode")
      .value("edge", PadMode::Edge)
      .value("reflect", PadMode::Reflect)
      .value("symmetric", PadMode::Symmetric)
      .value("wrap", PadMode::Wrap);
  ops.def("normalize_axes", normalizeAxes);
  ops.def("broadcast_shapes", broadcastShapes);
  ops.def("broadcast_to", broadcastTo);
  ops.def("with_shape", withShape);
  ops.def("reshape", reshape);
  ops.def("squeeze", squeeze);
  ops.def("expand_dims", expandDims);
  ops.def("transpose", transpose);
  ops.def("concatenate", concatenate);
  ops.def("stack", stack);
  ops.def("tile", tile);
  ops.def("repeat", repeat);
  ops.def("roll", roll);
  ops.def("unfold", unfold);
  ops.def("pad_with", [](Array x, const Shape &low, const Shape &high, Array fill) {
    return pad(x, {low, high}, fill);
  });
  ops.def("pad", [](Array x, const Shape &low, const Shape &high, PadMode mode) {
    return pad(x, {low, high}, mode);
  });
}

void bindSearching(nb::module_ &ops) {
  ops.def("diagonal", diagonal);
  ops.def("checked", array::checked);
  ops.def("sort", array::sort);
  ops.def("argsort", argsort);
  ops.def("searchsorted", searchsorted);
  ops.def("argmin", [](Array x, int64_t axis, bool keep) { return argmin(x, axis, keep); });
  ops.def("argmax", [](Array x, int64_t axis, bool keep) { return argmax(x, axis, keep); });
}

} // namespace

void bindOps(nb::module_ &module) {
  nb::module_ ops = module.def_submodule("ops", "Operations on values. frontend/array has them.");
  bindErrors(ops, module.attr("Error"));
  bindNumPyRules(ops);
  bindCreation(ops);
  bindMovement(ops);
  bindSearching(ops);
  bindLayers(ops);
  bindValueMethods(ops, module.attr("Value"));
}

} // namespace plait::python
