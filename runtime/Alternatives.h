// An executable may hold its model for several instruction sets.
#pragma once

#include "runtime/Executable.h"

namespace plait {

/// Those of the executable and of its alternatives, in the order of `Isa`.
std::vector<Isa> isasOf(const Executable &executable);

/// The same, with the fastest code that this machine runs in front and the rest as alternatives.
/// Throws Error, naming what the processor lacks, if it runs none.
Executable chooseAlternative(Executable executable);

} // namespace plait
