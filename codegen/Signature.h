#pragma once

#include "ir/Dialect.h"
#include "runtime/Executable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// `names` may be empty.
std::vector<Port> describePorts(mlir::TypeRange types, ArrayRef<std::string> names = {});

/// An executable without code: only its inputs, outputs and states, and their symbols.
Executable describeSignature(mlir::func::FuncOp function);

/// Adds the symbols that no input has, and notes which outputs wait for them.
void addLateSizes(mlir::func::FuncOp function, Executable &executable);
/// Among those symbols.
int64_t positionOf(BindOp bind, const Executable &executable);

} // namespace plait
