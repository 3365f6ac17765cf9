#pragma once

#include "ir/Program.h"

namespace plait {

/// Writes IR text that `loadProgram` reads, and its weights in a `.safetensors` file beside it.
void saveProgram(Program &program, const std::filesystem::path &file);

} // namespace plait
