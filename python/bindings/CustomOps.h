#pragma once

#include "frontend/onnx/Options.h"
#include "python/bindings/Module.h"
#include "runtime/Callbacks.h"

namespace plait::python {

/// Each function takes a list of values and a dict of attributes, and returns a list of values.
/// The options must then be copied, used and destroyed only with the GIL.
/// Those that `shapeRules` names give only the types of what a callback computes.
void setCustomOps(ImportOptions &options, const nb::dict &functions,
                  const std::vector<std::string> &shapeRules);

/// Each function takes the config and a list of arrays, and returns a list of arrays.
Callbacks toCallbacks(const nb::dict &functions);

} // namespace plait::python
