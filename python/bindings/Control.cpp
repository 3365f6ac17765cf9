// Control flow and gradients on flat lists of values. The package adds the containers.
#include "frontend/array/Control.h"

#include "frontend/array/Gradient.h"
#include "python/bindings/Casters.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

namespace plait::python {
namespace {

using namespace nb::literals;
using array::Array, array::Arrays;

using Branch = std::function<Arrays()>;
using Pair = std::pair<Arrays, Arrays>;

Arrays branch(Array condition, const Branch &onTrue, const Branch &onFalse) {
  return cond(
      condition, [&](const Arrays &) { return onTrue(); },
      [&](const Arrays &) { return onFalse(); });
}

Pair loop(const std::function<Pair(const Arrays &, const Arrays &)> &body, const Arrays &carried,
          const Arrays &sequences, const std::optional<Expr> &length, bool reverse) {
  auto step = [&](const Arrays &before, const Arrays &items) {
    auto [after, outputs] = body(before, items);
    return array::Step{after, outputs};
  };
  auto [last, stacked] = scan(step, carried, sequences, length, reverse);
  return {last, stacked};
}

} // namespace

void bindControl(nb::module_ &module) {
  module.def("cond", branch, "condition"_a, "on_true"_a, "on_false"_a);
  module.def("while_loop", array::whileLoop, "test"_a, "body"_a, "carried"_a);
  module.def("scan", loop, "body"_a, "carried"_a, "sequences"_a, "length"_a.none(), "reverse"_a);

  module.def("watch", nb::overload_cast<Array>(array::watch), "x"_a);
  module.def("stop_gradient", array::stopGradient, "x"_a);
  module.def("gradient",
             nb::overload_cast<const Arrays &, const Arrays &, const Arrays &>(array::gradient),
             "outputs"_a, "cotangents"_a, "watched"_a);
}

} // namespace plait::python
