#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// Adds `note` to the location of the op that made `x`, which is shown if the op fails in a run.
Array withNote(Array x, const std::string &note);

} // namespace plait::array
