// State that is updated in place.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// An argument and a result that a caller may pass the same memory for.
struct TiedPair {
  unsigned argument, result;
};

/// On a kernel: the operands that may share memory with a result, as an array of i64.
inline constexpr llvm::StringLiteral kOverwritesAttr = "plait.overwrites";
llvm::ArrayRef<int64_t> overwrittenOperands(mlir::Operation *kernel);

/// Throws Error unless `ties` pair up distinct arguments and distinct results of the same types.
void checkTies(llvm::ArrayRef<TiedPair> ties, mlir::TypeRange arguments, mlir::TypeRange results);

std::vector<TiedPair> tiesOf(mlir::func::FuncOp function);
void setTies(mlir::func::FuncOp function, llvm::ArrayRef<TiedPair> ties);

/// On `@main`: how many of its last arguments, and as many of its last results, no caller sees. An
/// execution context keeps them from run to run. See `Executable::states`.
inline constexpr llvm::StringLiteral kStatesAttr = "plait.states";
unsigned countStates(mlir::func::FuncOp function);
/// Throws Error unless each is tied or is a length, and a run can know its sizes.
void checkStates(mlir::func::FuncOp function);

/// Whether result number `result` of a control flow op is a value that it carries, and that its
/// body can write over the one before.
bool isCarriedInPlace(mlir::Operation *op, unsigned result, mlir::SymbolTableCollection &tables);

} // namespace plait
