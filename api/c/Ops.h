// The array builder's functions, by name.
#pragma once

#include "api/c/Handles.h"

#include <span>

namespace plait::c {

/// Throws Error, which shows the op's signature if the arguments do not fit it.
array::Arrays applyOp(plait_graph &graph, std::string_view name,
                      std::span<const plait_argument> arguments);

/// A signature on each line.
std::string listOps();

} // namespace plait::c
