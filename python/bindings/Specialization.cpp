#include "python/bindings/Specialization.h"

#include "python/bindings/Exchange.h"
#include "python/bindings/NumPy.h"
#include "python/bindings/Signature.h"
#include "python/bindings/Tree.h"

#include <algorithm>

namespace plait::python {
namespace {

bool holds(const nb::tuple &guard) {
  std::array<PyObject *, kLongestGuard> items{};
  auto all = itemsOf(guard);
  std::ranges::transform(all, items.begin(), [](nb::handle item) { return item.ptr(); });
  nb::object found = nb::steal(PyObject_Vectorcall(items[1], &items[2], all.size() - 2, nullptr));
  if (found)
    return isSameValue(found, items[0]);
  if (!PyErr_ExceptionMatches(PyExc_Exception))
    throw nb::python_error();
  PyErr_Clear();
  return false;
}

nb::object present(nb::object array, Form form) {
  if (form == Form::Array)
    return array;
  if (const SharedTensor *tensor = asTensor(array))
    return form == Form::Scalar ? array : toHost(*tensor).attr("item")();
  return form == Form::Scalar ? numpy::toScalar(array) : array.attr("item")();
}

} // namespace

bool Specialization::isCurrent() const { return std::ranges::all_of(guards, holds); }

nb::object Specialization::run(Request request, nb::handle out) const {
  std::vector<nb::object> leaves;
  flatten(result, leaves);
  if (out) {
    std::vector<nb::object> targets;
    flatten(out, targets);
    if (targets.size() != leaves.size())
      throw Error("`out` must have {} array(s), as the result has, not {}", leaves.size(),
                  targets.size());
    request.outputs.resize(runner->executable().outputs.size());
    for (const Slot &slot : slots)
      request.outputs[slot.output] = targets[slot.leaf];
  }
  request.captured = captured;
  std::vector<nb::object> outputs = runner->run(std::move(request));
  for (const Slot &slot : slots)
    leaves[slot.leaf] = present(outputs[slot.output], out ? Form::Array : slot.form);
  return rebuild(result, leaves);
}

int Specialization::traverse(visitproc visit, void *arg) const {
  Py_VISIT(result.ptr());
  for (nb::handle guard : guards)
    Py_VISIT(guard.ptr());
  return 0;
}

} // namespace plait::python
