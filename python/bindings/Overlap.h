#pragma once

#include "python/bindings/Module.h"

#include <span>
#include <vector>

namespace plait::python {

/// For each of the NumPy arrays, whether the range of addresses that it spans meets another's.
std::vector<bool> findCrowded(std::span<const nb::handle> arrays);

/// Whether two NumPy arrays have a byte in common. Unlike `findCrowded` it is exact, and slow.
bool shareMemory(nb::handle a, nb::handle b);

} // namespace plait::python
