#include "passes/Recognize.h"

#include "ir/Literals.h"
#include "ir/ValueNames.h"
#include "passes/DeadCode.h"
#include "passes/Passes.h"

#include <cmath>

namespace plait {

WithNumber matchScaled(Value scaled) {
  WithNumber found;
  if (auto mul = producer<MulOp>(scaled)) {
    if (std::optional<double> factor = matchSplat(mul.getRhs()))
      found = {mul.getLhs(), *factor};
    else
      found = {mul.getRhs(), matchSplat(mul.getLhs()).value_or(0)};
  } else if (auto div = producer<DivOp>(scaled)) {
    found = {div.getLhs(), 1 / matchSplat(div.getRhs()).value_or(INFINITY)};
  }
  return std::isnormal(found.number) ? found : WithNumber();
}

bool isRounded(double actual, double expected, DType dtype) {
  double epsilon = dtype == DType::F64 ? std::numeric_limits<double>::epsilon()
                                       : std::numeric_limits<float>::epsilon();
  return std::abs(actual - expected) <= 2 * epsilon * std::abs(expected);
}

bool absorb(mlir::ImplicitLocOpBuilder &builder, Value result, ArrayRef<Value> inputs) {
  // Numbers and sizes are shared freely.
  auto isOutside = [&](Value value) {
    Value repeated = inputOf<BroadcastOp>(value);
    return llvm::is_contained(inputs, value) || matchSplat(value) ||
           producer<SizeOp>(inputOf<CastOp>(repeated ? repeated : value));
  };
  llvm::SmallSetVector<Operation *, 16> inside;
  inside.insert(result.getDefiningOp());
  for (size_t next = 0; next < inside.size(); ++next)
    for (Value operand : inside[next]->getOperands())
      if (!isOutside(operand))
        inside.insert(operand.getDefiningOp());
  auto isUsedOutside = [&](Operation *op) {
    return llvm::any_of(op->getUsers(), [&](Operation *user) { return !inside.contains(user); });
  };
  if (llvm::any_of(llvm::drop_begin(inside), isUsedOutside))
    return false;
  SmallVector<mlir::Location> sources{builder.getLoc()};
  for (Operation *op : llvm::reverse(inside))
    if (mlir::Location source = withoutValueNames(op->getLoc());
        source != withoutValueNames(sources.front()))
      sources.push_back(source);
  builder.setLoc(builder.getFusedLoc(sources));
  return true;
}

void recognizeComposites(mlir::func::FuncOp function, const Target &) {
  mlir::ImplicitLocOpBuilder builder(function.getLoc(), function.getContext());
  for (Recognizer *recognize :
       {recognizeSoftmax, recognizeNorm, recognizeGelu, recognizeAttention}) {
    for (Operation &op : function.front()) {
      builder.setLoc(op.getLoc());
      builder.setInsertionPoint(&op);
      recognize(builder, &op);
    }
    eraseDeadOps(function); // They would count as users in the next round.
  }
}

} // namespace plait
