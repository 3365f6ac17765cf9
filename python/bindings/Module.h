// The parts of the extension module `plait._core`.
#pragma once

#include <nanobind/nanobind.h>

namespace nb = nanobind;

namespace plait::python {

/// Takes over the result of a function of Python's C interface. Throws its error if that is null.
inline nb::object adopt(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

/// Sets Python's error for the exception that is being handled.
void raiseCurrentException() noexcept;

void bindTrees(nb::module_ &module);
void bindSize(nb::module_ &module);
void bindGraph(nb::module_ &module);
void bindOps(nb::module_ &module);
void bindControl(nb::module_ &module);
void bindExchange(nb::module_ &module);
void bindMetadata(nb::module_ &module);
void bindCompiler(nb::module_ &module);
void bindLauncher(nb::module_ &module);
void bindExplain(nb::module_ &module);
void bindDebugging(nb::module_ &module);
void bindDispatcher(nb::module_ &module);
void bindWeightLists(nb::module_ &module);

} // namespace plait::python
