// The parts of `_core.ops`, which plait.numpy and plait.nn are written in.
#pragma once

#include <nanobind/nanobind.h>

namespace plait::python {

void bindNumPyRules(nanobind::module_ &ops);
void bindLayers(nanobind::module_ &ops);
void bindValueMethods(nanobind::module_ &ops, nanobind::handle type);

} // namespace plait::python
