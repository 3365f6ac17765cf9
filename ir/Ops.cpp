// The generated op classes, and the little that they need besides type inference.
#include "ir/Dialect.h"

#define GET_OP_CLASSES
#include "ir/Ops.cpp.inc"

namespace plait {

mlir::OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

mlir::LogicalResult BindOp::verify() {
  if (typeOf(getValue()).getRank() != 0)
    return emitOpError("needs a scalar");
  return mlir::success();
}

mlir::LogicalResult KernelOp::verify() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getOperandTypes()))
    return emitOpError("has block arguments that differ from its operands");
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), getResultTypes()))
    return emitOpError("does not end by yielding values of its result types");
  return mlir::success();
}

} // namespace plait
