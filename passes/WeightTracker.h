#pragma once

#include "ir/LateSizes.h"

namespace plait {

/// Knows which values are the same in every run: those that depend on no input and no symbol.
class WeightTracker {
public:
  /// Ops must be visited in program order.
  void visit(Operation *op) {
    bool isFixed = !op->hasTrait<Hosted>() &&
                   llvm::all_of(op->getOperands(), [&](Value value) { return isWeights(value); });
    forEachSize(op, [&](const Expr &size) { isFixed &= size.constant().has_value(); });
    if (isFixed)
      weights.insert_range(op->getResults());
  }

  bool isWeights(Value value) const { return weights.contains(value); }

private:
  llvm::DenseSet<Value> weights;
};

/// The matrices that `value` repeats along its batch axes, or `value` itself.
inline Value distinctMatrices(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  if (broadcast &&
      ArrayRef(shapeOf(broadcast.getInput())).take_back(2) == ArrayRef(shapeOf(value)).take_back(2))
    return broadcast.getInput();
  return value;
}

} // namespace plait
