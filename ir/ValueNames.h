// The names of values in IR text. A name is kept in the location of the op that defines the value,
// so passes hand it on as they do the location. Ops that a pass makes of `%y` are `%y.reshape`,
// `%y.reshape.1` and so on, and no name depends on any other part of the graph.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace plait {

/// `op`'s result is called `name`, which may be any text.
void setValueName(mlir::Operation *op, llvm::StringRef name);
mlir::Location withoutValueNames(mlir::Location loc);

/// Identifiers without the `%`, for all the values of `module`.
using ValueNames = llvm::DenseMap<mlir::Value, std::string>;
ValueNames chooseValueNames(mlir::ModuleOp module);

/// Gives each op the name that it would be printed with. Otherwise ops from one line of a loop
/// would be renumbered whenever a pass erased one of them.
void pinValueNames(mlir::ModuleOp module);

} // namespace plait
