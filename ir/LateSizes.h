// Size symbols that no input gives: those that `plait.bind` takes from data, and the run's number.
#pragma once

#include "ir/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

inline constexpr std::string_view kNotASize =
    "a size that depends on data is negative or too large";

/// The `plait.bind` ops of one function.
class Binders {
public:
  explicit Binders(mlir::func::FuncOp function);

  /// The one after which all of `sizes` are known. Null if they are when the function starts.
  BindOp lastFor(ArrayRef<Expr> sizes) const;

private:
  llvm::StringMap<std::pair<size_t, BindOp>> bySymbol;
};

inline constexpr llvm::StringLiteral kMemorySuffix = ".memory";

/// What has its size only after `bind` cannot be planned into the function's arena, and lies in
/// memory that the run gets then. This is that memory's offset from the arena, as a symbol.
inline Expr memoryOf(llvm::StringRef symbol) {
  return Expr::symbol((symbol + kMemorySuffix).str());
}

/// Calls `visit` on each size in the attributes of `op`.
void forEachSize(Operation *op, llvm::function_ref<void(const Expr &)> visit);

/// Throws Error if `main`, or a function that it calls, uses a symbol that is not bound there.
void checkSymbols(mlir::func::FuncOp main);

} // namespace plait
