#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// Adds `note` to the location of the op that made `x`, which is shown if the op fails in a run.
Array withNote(Array x, const std::string &note);

/// Calls `x` by `name` in dumps, if an op at the graph's present location made it.
void nameValue(Array x, const std::string &name);

} // namespace plait::array
