// Programs and executables, copied in memory.
#pragma once

#include "ir/Program.h"
#include "runtime/Executable.h"

namespace plait {

/// It has an MLIR context of its own, and shares the parameters' elements.
Program copyProgram(const Program &program);

/// The contents of its `.plait` file.
std::string serializeExecutable(const Executable &executable);

} // namespace plait
