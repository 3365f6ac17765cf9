// The last steps of compiling: machine code, and weights in the form that it reads.
#pragma once

#include "api/Compile.h"

namespace plait {

/// Finishes a program that has been through the pipeline. The observers get the code of `@main` and
/// of `@prepare`.
Executable emitProgram(Program program, const Target &target, const CompileOptions &options,
                       const CodeObserver &mainObserver, const CodeObserver &prepareObserver);

/// Compiles the program for `target.isa` and for each of `target.otherIsas`. Observers see only the
/// first.
Executable compileAlternatives(Program program, const Target &target,
                               const CompileOptions &options);

} // namespace plait
