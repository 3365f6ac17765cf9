// The reference interpreter, which says what each op means. It is plain loops, computes each op in
// f64 or in exact integers, rounds that op's result to its element type, and shares no code with
// code generation.
#pragma once

#include "ir/Expr.h"
#include "ir/Program.h"

#include <map>
#include <span>
#include <vector>

namespace plait {

/// Stands in for running an op, which `evaluate` does. It gets kernels and control flow, and the
/// ops within those too.
using Evaluation = llvm::function_ref<std::vector<Tensor>(llvm::ArrayRef<Tensor> operands)>;
using Interceptor = std::function<std::vector<Tensor>(
    mlir::Operation *op, llvm::ArrayRef<Tensor> operands, Evaluation evaluate)>;

/// Runs `function`. Throws Error if the inputs do not fit it or an index is out of range.
std::vector<Tensor> interpret(mlir::func::FuncOp function, const Parameters &parameters,
                              std::span<const Tensor> inputs, const Interceptor &interceptor = {});

/// Adds the results of `@prepare`, if the module has it.
Parameters withPreparedWeights(mlir::ModuleOp module, Parameters parameters,
                               const Interceptor &interceptor = {});

/// Runs a module from anywhere in the pipeline: `@prepare`, and then `@main`.
std::vector<Tensor> interpretModule(mlir::ModuleOp module, const Parameters &parameters,
                                    std::span<const Tensor> inputs,
                                    const Interceptor &interceptor = {});

/// The value of each size symbol, by name.
using SymbolValues = std::map<std::string, int64_t>;

/// Throws Error if the inputs do not fit the function.
SymbolValues bindSymbols(mlir::func::FuncOp function, std::span<const Tensor> inputs);

/// Runs one op, all of whose symbols are in `symbols`. A pointwise op takes operands of any one
/// shape, whatever its types say. Results may share memory with operands. Throws as above.
std::vector<Tensor> evaluate(mlir::Operation *op, std::span<const Tensor> operands,
                             const SymbolValues &symbols = {});

/// Sizes as numbers.
int64_t evaluate(const Expr &size, const SymbolValues &symbols);
std::vector<int64_t> evaluate(const Shape &shape, const SymbolValues &symbols);

} // namespace plait
