// How control flow ops relate to the functions that they call.
#pragma once

#include "ir/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace plait {

/// The functions that an op calls, in the order of its attributes in ir/Ops.td.
SmallVector<mlir::FlatSymbolRefAttr, 2> calleeNames(Operation *op);
SmallVector<mlir::func::FuncOp, 2> calleesOf(Operation *op, mlir::SymbolTableCollection &tables);

/// `root` and every function that it reaches, each before its callers. Throws Error if one of them
/// reaches itself.
std::vector<mlir::func::FuncOp> functionsFrom(mlir::func::FuncOp root);
/// Erases the private functions that no public one reaches.
void eraseUncalledFunctions(mlir::ModuleOp module);

/// The operands of a control flow op, one for each argument of its functions.
mlir::OperandRange passedOperands(Operation *op);
/// The values that a loop starts with, which are its first operands. An `if` has none.
mlir::OperandRange carriedOperands(Operation *op);
/// The operands that its functions get as they are at every call, which are its last.
mlir::MutableOperandRange invariantOperands(Operation *op);

/// The type of one item of a sequence, and that of a stack of items.
TensorType itemType(TensorType sequence);
TensorType stackType(TensorType item, const Expr &length);

} // namespace plait
