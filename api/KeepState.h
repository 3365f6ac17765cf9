#pragma once

#include "api/LoadOptions.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// Applies `options.states`. Throws Error if a pattern matches nothing, or if an output could not
/// take the place of its input without a copy.
void keepState(mlir::func::FuncOp function, const LoadOptions &options);

} // namespace plait
