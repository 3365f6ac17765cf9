#pragma once

#include "frontend/onnx/Options.h"
#include "python/bindings/Module.h"

namespace plait::python {

/// Each function takes a list of values and a dict of attributes, and returns a list of values.
/// The options must then be copied, used and destroyed only with the GIL.
void setCustomOps(ImportOptions &options, const nb::dict &functions);

} // namespace plait::python
