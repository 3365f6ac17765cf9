#include "passes/Fragile.h"

#include "ir/Literals.h"

namespace plait {
namespace {

/// Whether it only picks between the two sides of a bend at zero, as in a ReLU.
bool isRectifier(CompareOp compare) {
  Value x = matchSplat(compare.getRhs()) == 0.0   ? compare.getLhs()
            : matchSplat(compare.getLhs()) == 0.0 ? compare.getRhs()
                                                  : Value();
  auto picksX = [&](Operation *user) {
    return isa<SelectOp>(user) && llvm::is_contained(user->getOperands(), x);
  };
  return x && compare.getPredicate() != Predicate::Eq && compare.getPredicate() != Predicate::Ne &&
         llvm::all_of(compare->getUsers(), picksX);
}

/// Whether it is a norm's `sqrt(mean(y * y) + epsilon)`, which stays clear of 0.
bool isDeviation(Operation *op) {
  auto sum = isa<SqrtOp>(op) ? op->getOperand(0).getDefiningOp<AddOp>() : nullptr;
  auto mean = sum && matchSplat(sum.getRhs()) > 0.0 ? sum.getLhs().getDefiningOp() : nullptr;
  auto total = llvm::isa_and_present<DivOp, MulOp>(mean)
                   ? mean->getOperand(0).getDefiningOp<ReduceOp>()
                   : nullptr;
  auto square = total ? total.getInput().getDefiningOp<MulOp>() : nullptr;
  return square && square.getLhs() == square.getRhs();
}

/// Whether the op's result jumps, or has an infinite slope, at some value of this operand. What
/// happens in another function is not known.
bool isAbrupt(mlir::OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto compare = dyn_cast<CompareOp>(op))
    return !isRectifier(compare);
  if (isa<mlir::func::ReturnOp>(op))
    return op->getParentOfType<mlir::func::FuncOp>().isPrivate();
  if (isa<DivOp>(op))
    return use.getOperandNumber() == 1;
  if (isDeviation(op))
    return false;
  if (isa<CastOp>(op))
    return !isFloat(dtypeOf(op->getResult(0)));
  return op->hasTrait<Hosted>() ||
         isa<BitcastOp, FloorOp, CeilOp, RoundOp, SqrtOp, LogOp, PowOp, RemOp, Atan2Op, ArgsortOp>(
             op);
}

/// Whether the op's result is rounded whatever its operands are, as a learned layer's is.
bool blurs(Operation *op) {
  if (isa<ConvOp, MatmulOp>(op))
    return llvm::all_of(op->getUsers(), llvm::IsaPred<AddOp>); // It has a bias.
  return op->hasTrait<Composite>() || isDeviation(op);
}

} // namespace

llvm::DenseSet<Value> findFragileValues(mlir::func::FuncOp function) {
  llvm::DenseSet<Value> fragile;
  auto isFragile = [&](Value value) { return fragile.contains(value); };
  for (Operation &op : llvm::reverse(function.front())) {
    bool passesOn = llvm::any_of(op.getResults(), isFragile) && !blurs(&op);
    for (mlir::OpOperand &use : op.getOpOperands())
      if (isFloat(dtypeOf(use.get())) && (passesOn || isAbrupt(use)))
        fragile.insert(use.get());
  }
  return fragile;
}

} // namespace plait
