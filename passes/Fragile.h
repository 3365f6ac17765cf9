#pragma once

#include "ir/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// The values that a program may rely on to be exact, since their last digits could change a result
/// by much. The convolution of a mask is one, if it is then compared with zero or divided by.
llvm::DenseSet<Value> findFragileValues(mlir::func::FuncOp function);

} // namespace plait
