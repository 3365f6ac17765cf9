// What differs from one run of a model to the next, whatever its inputs are.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// A u64 scalar: how many runs of the loaded model have begun before this one.
Array runNumber(Graph &graph);

} // namespace plait::array
