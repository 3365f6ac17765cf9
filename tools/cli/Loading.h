// From the command line's file names to arrays, programs and executables. Where the compiler needs
// the value of one of `inputs`, that input becomes a constant and leaves the map.
#pragma once

#include "api/Compile.h"
#include "runtime/Binding.h"
#include "tools/cli/Arguments.h"

namespace plait {

NamedTensors readArrays(std::span<const ArrayFile> files);

Program loadSpecialized(const Arguments &arguments, NamedTensors &inputs);

/// Shows its progress if stderr is a terminal.
Executable compileSource(const Arguments &arguments, const KernelBackend &kernelBackend,
                         NamedTensors &inputs);

/// Compiles a model's source, or loads a compiled file.
Executable obtainExecutable(const Arguments &arguments, const KernelBackend &kernelBackend,
                            NamedTensors &inputs);

} // namespace plait
