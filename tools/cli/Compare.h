#pragma once

#include "runtime/Binding.h"

namespace plait {

/// Prints how well each output matches, and throws Error at the first that does not. Names, types,
/// integers, NaNs and infinities must be the same. Other floats may have a relative L2 error of
/// `tolerance`.
void checkOutputs(const NamedTensors &outputs, const NamedTensors &expected, double tolerance);

} // namespace plait
