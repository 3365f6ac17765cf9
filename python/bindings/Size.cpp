// `_core.Size`: arithmetic on sizes that are not known while tracing.
#include "python/bindings/Casters.h"
#include "python/bindings/Module.h"

namespace plait::python {
namespace {

using namespace nb::literals;
using Class = nb::class_<SymbolicSize>;

constexpr std::string_view kAdvice = "leave that axis out of `symbolic`, or use array operations";

/// Python's `//`, where the divisor may be a negative number.
Expr divide(const Expr &a, const Expr &b) {
  if (b == 0) {
    PyErr_SetString(PyExc_ZeroDivisionError, "a size is divided by zero");
    throw nb::python_error();
  }
  if (provablyAtMost(0, b))
    return floorDiv(a, b);
  if (provablyAtMost(b, 0))
    return floorDiv(-a, -b);
  throw Error("cannot divide by {}, whose sign is not known while tracing", b);
}

Expr power(const Expr &base, uint8_t exponent) { return product(Shape(exponent, base)); }

bool decide(bool proved, bool refuted, const Expr &a, std::string_view relation, const Expr &b) {
  if (!proved && !refuted)
    throw Error("whether {} {} {} is not known while tracing; {}", a, relation, b, kAdvice);
  return proved;
}

bool isEqual(const Expr &a, const Expr &b) {
  return decide(a == b, provablyUnequal(a, b), a, "==", b);
}

bool isLess(const Expr &a, const Expr &b) {
  return decide(provablyLess(a, b), provablyAtMost(b, a), a, "<", b);
}

using Operator = Expr(const Expr &, const Expr &);

void defineOperator(Class &size, std::string_view name, Operator *apply) {
  size.def(
      fmt::format("__{}__", name).c_str(),
      [=](const SymbolicSize &a, const Expr &b) { return apply(a.expr, b); }, nb::is_operator());
  size.def(
      fmt::format("__r{}__", name).c_str(),
      [=](const SymbolicSize &b, const Expr &a) { return apply(a, b.expr); }, nb::is_operator());
}

nb::object asWeakScalar(nb::handle size) {
  return nb::module_::import_("plait._array").attr("as_array")(size);
}

/// What has no size for its result, such as `1 / n`, is computed when the program runs.
void defineOnNumbers(Class &size, std::string_view name) {
  for (const std::string &method : {fmt::format("__{}__", name), fmt::format("__r{}__", name)})
    size.def(
        method.c_str(),
        [=](nb::handle self, nb::handle other) {
          return asWeakScalar(self).attr(method.c_str())(other);
        },
        nb::is_operator(),
        nb::sig(fmt::format("def {}(self, other: object, /) -> typing.Any", method).c_str()));
}

void defineComparison(Class &size, const char *name, bool (*holds)(const Expr &, const Expr &)) {
  size.def(
      name, [=](const SymbolicSize &a, const Expr &b) { return holds(a.expr, b); },
      nb::is_operator());
}

int64_t refuseNumber(const SymbolicSize &size) {
  throw Error("the size {} is not a number while tracing; {}", size.expr, kAdvice);
}

} // namespace

void bindSize(nb::module_ &module) {
  Class size(module, "Size",
             "A size that may differ between calls. A comparison that is not settled for all its "
             "values raises Error.");
  size.def(
          "__init__",
          [](SymbolicSize *self, std::string name) {
            new (self) SymbolicSize{Expr::symbol(std::move(name))};
          },
          "name"_a)
      .def("__repr__", [](const SymbolicSize &a) { return a.expr.str(); })
      .def("__hash__", [](const SymbolicSize &a) { return a.expr.hash(); })
      .def("__bool__", [](const SymbolicSize &a) { return !isEqual(a.expr, 0); })
      .def("__index__", refuseNumber)
      .def("__pos__", [](const SymbolicSize &a) { return a.expr; })
      .def("__neg__", [](const SymbolicSize &a) { return -a.expr; })
      .def("__abs__", [](const SymbolicSize &a) { return max(a.expr, -a.expr); })
      .def(
          "__pow__", [](const SymbolicSize &a, uint8_t n) { return power(a.expr, n); },
          nb::is_operator());

  defineOperator(size, "add", [](auto &a, auto &b) { return a + b; });
  defineOperator(size, "sub", [](auto &a, auto &b) { return a - b; });
  defineOperator(size, "mul", [](auto &a, auto &b) { return a * b; });
  defineOperator(size, "floordiv", divide);
  defineOperator(size, "mod", [](auto &a, auto &b) { return a - divide(a, b) * b; });

  for (const char *name : {"add", "sub", "mul", "truediv", "floordiv", "mod", "pow"})
    defineOnNumbers(size, name);
  size.def("__array_ufunc__", [](nb::handle self, const nb::args &args, const nb::kwargs &kwargs) {
    return asWeakScalar(self).attr("__array_ufunc__")(*args, **kwargs);
  });

  defineComparison(size, "__eq__", isEqual);
  defineComparison(size, "__ne__", [](auto &a, auto &b) { return !isEqual(a, b); });
  defineComparison(size, "__lt__", isLess);
  defineComparison(size, "__gt__", [](auto &a, auto &b) { return isLess(b, a); });
  defineComparison(size, "__le__", [](auto &a, auto &b) { return !isLess(b, a); });
  defineComparison(size, "__ge__", [](auto &a, auto &b) { return !isLess(a, b); });

  module.def(
      "same_shape", [](const Shape &a, const Shape &b) { return a == b; },
      "Whether the sizes are known to be equal. Unlike `==`, it never raises.");
  module.def("provably_at_most", provablyAtMost, "Whether `a <= b` for all values of the sizes.");
  module.def("min_size", static_cast<Operator *>(min));
  module.def("max_size", static_cast<Operator *>(max));
}

} // namespace plait::python
