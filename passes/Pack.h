#pragma once

#include "passes/Formula.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// The same matrices, stored column by column with each column aligned. That is how a GPU reads the
/// right operand of a product best.
Formula storedByColumns(Formula matrices);

/// Gives matrices, [.., K, N], the same elements in another order in memory.
using Store = llvm::function_ref<Formula(Formula)>;

/// `store(weights)`, except that quantized ones are stored as their codes and scales, and that the
/// kernels which read them expand them.
Formula storeWeights(Formula weights, Store store);

/// Writes out the `plait.dequantize` ops that are left. A table that is looked up stays as codes.
void writeOutQuantizedWeights(mlir::func::FuncOp function);

} // namespace plait
