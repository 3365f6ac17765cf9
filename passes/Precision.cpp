#include "passes/DeadCode.h"
#include "passes/Decompose.h"
#include "passes/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace plait {
namespace {

/// Makes rounded copies of values. A cast goes above movement, where it fuses with the op that
/// computes the value, so that the value is stored at half the width.
class Rounder {
public:
  Rounder(mlir::MLIRContext *context, DType dtype) : builder(context), dtype(dtype) {}

  Value round(Value value) {
    SmallVector<Operation *> movements;
    Value source = value;
    for (; !copies.contains(source) && isMoved(source); source = movements.back()->getOperand(0))
      movements.push_back(source.getDefiningOp());
    if (!copies.contains(source)) {
      builder.setInsertionPointAfterValue(source);
      copies.map(source, CastOp::create(builder, source.getLoc(), source, dtype).getResult());
    }
    for (Operation *op : llvm::reverse(movements))
      copyRounded(op);
    return copies.lookup(value);
  }

private:
  static bool isMoved(Value value) {
    return value.getDefiningOp<MovementOp>() && !value.getDefiningOp<ConcatOp>();
  }

  void copyRounded(Operation *movement) {
    for (Value operand : movement->getOperands())
      round(operand);
    builder.setInsertionPointAfter(movement);
    for (Value result : builder.clone(*movement, copies)->getResults())
      result.setType(typeOf(result).withDType(dtype));
  }

  mlir::OpBuilder builder;
  DType dtype;
  mlir::IRMapping copies;
};

/// Whether `op` multiplies each element often enough to get faster. An outer product does not, and
/// rotary embeddings use one on positions, which halves cannot hold.
bool gainsFromRounding(Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return !hasThinGroups(conv);
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return typeOf(matmul.getLhs()).getSize(-1) != 1;
  return op->hasTrait<Contraction>();
}

} // namespace

void lowerPrecision(mlir::func::FuncOp function, const Target &target) {
  if (!isHalf(target.precision))
    return;
  Rounder rounder(function.getContext(), target.precision);
  for (Operation &op : function.front()) {
    if (!gainsFromRounding(&op) || dtypeOf(op.getOperand(0)) != DType::F32)
      continue;
    for (mlir::OpOperand &matrix : op.getOpOperands().take_front(isa<AttentionOp>(op) ? 3 : 2))
      matrix.set(rounder.round(matrix.get()));
  }
  eraseDeadOps(function);
}

} // namespace plait
