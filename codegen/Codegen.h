#pragma once

#include "ir/Program.h"
#include "runtime/Executable.h"

namespace plait {

/// Receives generated text under a file name such as `kernels-0.ll` or `kernels.ptx`. It may be
/// called from several threads at once.
using CodeObserver = std::function<void(const std::string &name, std::string_view text)>;

/// Turns a function that has been through the pipeline into machine code. The executable shares the
/// parameters that the function names.
Executable emitExecutable(mlir::func::FuncOp function, const Parameters &parameters,
                          const Target &target, const CodeObserver &observer = {});

} // namespace plait
