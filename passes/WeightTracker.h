#pragma once

#include "ir/Dialect.h"

namespace plait {

/// Knows which values are the same in every run: those that depend on no input and no symbol.
class WeightTracker {
public:
  /// Ops must be visited in program order.
  void visit(Operation *op) {
    bool isFixed = !op->hasTrait<Control>() &&
                   llvm::all_of(op->getOperands(), [&](Value value) { return isWeights(value); });
    auto check = [&](const Expr &size) { isFixed &= size.constant().has_value(); };
    op->getAttrDictionary().walk([&](ExprAttr size) { check(size.getValue()); },
                                 [&](ShapeAttr shape) { llvm::for_each(shape.getValue(), check); });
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
