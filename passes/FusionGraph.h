#pragma once

#include "ir/Dialect.h"
#include "passes/PostDominators.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plait {

/// A function as fusion sees it. The nodes are the ops that compute. Views and splats are not
/// nodes: edges pass through them, and each kernel that reads one gets its own copy.
class FusionGraph {
public:
  /// First makes sure that a node computes each result of the function, and no two results at once.
  explicit FusionGraph(mlir::func::FuncOp function);

  /// What a kernel made of some nodes holds.
  struct Group {
    std::vector<Operation *> ops; ///< Each after its operands, views and splats included.
    SmallVector<Value> inputs, outputs;
  };
  Group describe(ArrayRef<int> members) const;

  /// From now on treats a movement op as a view.
  void dissolve(int node) { dissolved.insert(ops[node]); }
  bool isDissolved(int node) const { return dissolved.contains(ops[node]); }

  std::vector<Operation *> ops;
  std::vector<FlowNode> nodes;
  /// For each tensor that may lie in memory, the nodes that read it.
  llvm::MapVector<Value, std::vector<int>> readers;

private:
  bool isCopied(Operation *op) const;

  llvm::DenseSet<Operation *> dissolved;
  llvm::DenseSet<Value> results;
};

} // namespace plait
