// Changes that users ask for in a function's signature. An unknown name throws Error.
#pragma once

#include "api/LoadOptions.h"
#include "ir/Expr.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace plait {

/// In every type and attribute.
void substituteSizes(mlir::ModuleOp module, const std::map<std::string, Expr> &dims);

/// Replaces the symbols that `dims` names, and those in the inputs that `shapes` names.
void fixSizes(mlir::func::FuncOp function, std::map<std::string, int64_t> dims,
              const std::map<std::string, std::vector<int64_t>> &shapes);

/// Makes the function refuse values of `symbol` outside `range`.
void limitSize(mlir::func::FuncOp function, const std::string &symbol, SizeRange range);

/// Keeps only these results, in this order.
void selectOutputs(mlir::func::FuncOp function, llvm::ArrayRef<std::string> names);

/// Gives floating-point arguments and results the type `dtype`, with casts around the body.
void retypeFloatPorts(mlir::func::FuncOp function, DType dtype);

} // namespace plait
