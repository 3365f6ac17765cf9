// The parts of the extension module `plait._core`.
#pragma once

#include <nanobind/nanobind.h>

namespace nb = nanobind;

namespace plait::python {

void bindSize(nb::module_ &module);
void bindGraph(nb::module_ &module);
void bindOps(nb::module_ &module);
void bindCompiler(nb::module_ &module);

} // namespace plait::python
