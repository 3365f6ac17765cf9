#pragma once

#include "codegen/Backend.h"
#include "ir/Program.h"
#include "runtime/Executable.h"

namespace plait {

/// Turns a function that has been through the pipeline into machine code. The executable shares the
/// parameters that the function names. `backend` stands in for the target's own, if it is given.
Executable emitExecutable(
    mlir::func::FuncOp function, const Parameters &parameters, const Target &target,
    const CodeObserver &observer = {}, const KernelBackend &backend = {},
    const std::function<void(std::string_view step)> &progress = [](std::string_view) {});

/// Notes on each kernel the name that its code would have, after `prefix`.
void nameKernels(mlir::func::FuncOp function, const std::string &prefix);

} // namespace plait
