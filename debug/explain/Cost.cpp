#include "debug/explain/Cost.h"

#include "ir/Ties.h"

namespace plait {
namespace {

Expr countOf(Value value) { return typeOf(value).getCount(); }

/// Whether `value` is the result of a scatter that may leave the rest of its input where it lies.
ScatterOp asScatterInPlace(Value value, KernelOp kernel) {
  auto scatter = value.getDefiningOp<ScatterOp>();
  auto input = scatter ? dyn_cast<mlir::BlockArgument>(scatter.getInput()) : nullptr;
  bool isInPlace = input && llvm::is_contained(overwrittenOperands(kernel), input.getArgNumber());
  return isInPlace ? scatter : nullptr;
}

/// How many elements of each value the kernel's results depend on, at most.
class Demand {
public:
  explicit Demand(KernelOp kernel) {
    for (Operation &op : llvm::reverse(*kernel.getBody())) {
      Expr wanted;
      for (Value result : op.getResults())
        wanted = wanted + of(result);
      bool picks = op.hasTrait<Pointwise>() || isa<MovementOp, GatherOp, MaterializeOp>(op);
      if (isa<BroadcastOp, PadOp, ConcatOp>(op) && wanted == countOf(op.getResult(0)))
        picks = false; // It comes to the same, in a shorter formula.
      ScatterOp scatter = op.getNumResults() ? asScatterInPlace(op.getResult(0), kernel) : nullptr;
      for (Value operand : llvm::SmallSetVector<Value, 4>(op.operand_begin(), op.operand_end()))
        if (!scatter || operand != scatter.getInput())
          counts[operand] =
              min(of(operand) + (picks ? wanted : countOf(operand)), countOf(operand));
    }
  }

  Expr of(Value value) const { return counts.lookup(value); }

private:
  llvm::DenseMap<Value, Expr> counts;
};

Expr flopsOf(Operation *op, const Demand &demand) {
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return 2 * countOf(matmul) * typeOf(matmul.getLhs()).getSize(-1);
  if (auto winograd = dyn_cast<WinogradOp>(op)) {
    Expr tiles = typeOf(winograd).getSize(0);
    for (auto [size, tile] : llvm::zip(llvm::drop_begin(shapeOf(winograd)), winograd.getTile()))
      tiles = tiles * ceilDiv(size, tile);
    return 2 * tiles * countOf(winograd.getWeights());
  }
  if (auto attention = dyn_cast<AttentionOp>(op)) {
    constexpr int64_t kSoftmax = 5; // Scale, maximum, difference, exponential and sum.
    Expr depths = typeOf(attention.getQuery()).getSize(-1) + typeOf(attention).getSize(-1);
    return countOf(attention.getBias()) * (2 * depths + kSoftmax);
  }
  if (op->getNumOperands() == 0 || !isFloat(dtypeOf(op->getOperand(0))) || isa<CastOp>(op))
    return 0;
  if (isa<ReduceOp, ScanOp>(op))
    return countOf(op->getOperand(0));
  return op->hasTrait<Pointwise>() ? demand.of(op->getResult(0)) : 0;
}

} // namespace

Cost costOf(KernelOp kernel) {
  Cost cost;
  Demand demand(kernel);
  int64_t most = 0;
  for (Operation &op : *kernel.getBody()) {
    Expr flops = flopsOf(&op, demand);
    cost.flops = cost.flops + flops;
    if (flops.estimate() > most) {
      most = flops.estimate();
      DType dtype = dtypeOf(op.getOperand(0));
      cost.arithmetic = op.hasTrait<Contraction>() ? dtype : accumulatorOf(dtype);
    }
  }
  for (Value argument : kernel.getBody()->getArguments())
    cost.bytesRead.push_back(demand.of(argument) * bytesOf(dtypeOf(argument)));
  for (Value result : kernel.getBody()->getTerminator()->getOperands()) {
    ScatterOp scatter = asScatterInPlace(result, kernel);
    cost.bytesWritten.push_back(typeOf(scatter ? scatter.getUpdates() : result).getBytes());
  }
  return cost;
}

} // namespace plait
