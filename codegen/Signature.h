#pragma once

#include "runtime/Executable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// An executable that has the inputs, outputs and symbols of `function`, and no code yet.
Executable describeSignature(mlir::func::FuncOp function);

} // namespace plait
