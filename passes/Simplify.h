// What the files of the simplify pass share.
#pragma once

#include "ir/Dialect.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

#include <functional>

namespace plait::simplification {

using Builder = mlir::ImplicitLocOpBuilder;

/// Local rewrites, which are tried in the order that they were added. A rule returns what replaces
/// its op. If it does not apply, it creates nothing and returns nothing.
class Rules {
public:
  void add(std::function<SmallVector<Value>(Operation *, Builder &)> rule) {
    rules.push_back(std::move(rule));
  }

  template <typename Op> void add(Value (*rule)(Op, Builder &)) {
    add([rule](Operation *any, Builder &builder) -> SmallVector<Value> {
      Value replacement;
      if constexpr (std::is_pointer_v<Op>)
        replacement = rule(any, builder);
      else if (auto op = dyn_cast<Op>(any))
        replacement = rule(op, builder);
      return SmallVector<Value>(replacement ? 1 : 0, replacement);
    });
  }

  SmallVector<Value> apply(Operation *op, Builder &builder) const;

private:
  std::vector<std::function<SmallVector<Value>(Operation *, Builder &)>> rules;
};

void addFoldingRules(Rules &rules);
void addMovementRules(Rules &rules);
void addPointwiseRules(Rules &rules);
void addSliceRules(Rules &rules);

/// Whether `op` is pointwise and may be rewritten.
inline bool isArithmetic(Operation *op) {
  return op->hasTrait<Pointwise>() && !isa<MaterializeOp>(op);
}

/// The scalar literal that `value` is or is a broadcast of. Folding gives every splat this form.
ConstantOp scalarOf(Value value);

/// These create nothing if `input` has the shape already.
Value createBroadcast(Builder &builder, Value input, const Shape &shape);
Value createReshape(Builder &builder, Value input, const Shape &shape);

/// A copy of `op` that works on `operands` and gives a result of `shape`.
Value cloneWith(Builder &builder, Operation *op, mlir::ValueRange operands, const Shape &shape);

} // namespace plait::simplification
