// What a Graph holds, for the files that are built on MLIR.
#pragma once

#include "frontend/array/Array.h"
#include "frontend/array/Folder.h"
#include "ir/Ties.h"

#include <set>

namespace plait::array {

struct Graph::State {
  /// A function that is being traced. Until a body is complete, its ops stand at the end of
  /// `@main`, where they can use the values before them and be folded like any others.
  struct Scope {
    mlir::Block *block;
    std::set<Expr, ExprLess> required;
    llvm::DenseMap<Value, Expr> sizes = llvm::DenseMap<Value, Expr>(); ///< Of `sizeFrom`.
  };

  explicit State(Graph &graph);

  Array wrap(Value value) const { return {graph, value.getAsOpaquePointer()}; }
  Arrays wrap(mlir::ValueRange values) const;
  /// Throws Error if the array cannot be used here.
  Value unwrap(Array x) const;
  SmallVector<Value> unwrap(const Arrays &arrays) const;

  /// Throws Error if the op is ill-typed.
  Arrays append(mlir::OperationState &request);

  /// The symbol that `sizeFrom` has made of this number.
  std::optional<Expr> boundSizeOf(Value value) const;

  Value resolve(Array x);
  /// A key for a parameter, which is `name` unless that is taken.
  std::string addParameter(const std::string &name, const Tensor &tensor);
  void removeUnneededOps(mlir::func::FuncOp function);

  Graph &graph;
  Program program;
  mlir::OpBuilder builder{program.context.get()};
  mlir::Location location = builder.getUnknownLoc();
  mlir::func::FuncOp main;
  Folder folder;
  std::vector<std::string> inputs;
  std::vector<TiedPair> ties;
  std::vector<Scope> scopes; ///< From `@main` to the innermost body.
  int64_t bodyCount = 0, boundCount = 0;
};

/// The value that has the same integers as `value`, before any reshape or widening.
Value originOf(Value value);

} // namespace plait::array
