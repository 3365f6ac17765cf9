#pragma once

#include "plait/runtime.h"
#include "runtime/Executable.h"

namespace plait::c {

/// The executable with the weights that the options give, if they give any.
Executable applyWeights(Executable executable, const plait_load_options &options);

} // namespace plait::c
