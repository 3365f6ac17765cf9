#include "ir/Dialect.h"
#include "ir/Program.h"
#include "passes/Passes.h"

namespace plait {
namespace {

void setTypes(mlir::ValueRange values, mlir::TypeRange types) {
  for (auto [value, type] : llvm::zip(values, types))
    value.setType(type);
}

mlir::LogicalResult inferBlock(mlir::Block &block);

mlir::LogicalResult inferOp(Operation &op) {
  SmallVector<mlir::Type> types;
  if (auto kernel = dyn_cast<KernelOp>(op)) {
    setTypes(kernel.getBody()->getArguments(), kernel.getOperandTypes());
    if (failed(inferBlock(*kernel.getBody())))
      return mlir::failure();
    llvm::append_range(types, kernel.getBody()->back().getOperandTypes());
  } else if (auto inferred = dyn_cast<mlir::InferTypeOpInterface>(op)) {
    if (failed(inferred.inferReturnTypes(op.getContext(), op.getLoc(), op.getOperands(),
                                         op.getRawDictionaryAttrs(), op.getPropertiesStorage(),
                                         op.getRegions(), types)))
      return mlir::failure();
  }
  setTypes(op.getResults(), types);
  return op.getName().verifyInvariants(&op); // Inference skips the operands' constraints.
}

mlir::LogicalResult inferBlock(mlir::Block &block) {
  for (Operation &op : block.without_terminator())
    if (failed(inferOp(op)))
      return mlir::failure();
  return mlir::success();
}

} // namespace

void inferTypes(mlir::func::FuncOp function, const Target &) {
  mlir::Block &body = function.front();
  throwOnFailure(function.getContext(), [&] { return inferBlock(body); });
  function.setType(mlir::FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                           body.back().getOperandTypes()));
}

} // namespace plait
