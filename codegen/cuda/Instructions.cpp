#include "codegen/cuda/Instructions.h"

namespace plait::cuda {
namespace {

/// A GPU's integers have 32 bits, and it takes several instructions to work on longer ones.
DType indexTypeOf(KernelOp kernel) {
  // Tiles reach past the ends of tensors, so there is room to spare.
  constexpr int64_t kLargestSize = int64_t{1} << 29;
  bool fits = true;
  auto check = [&](const Expr &size) {
    fits &= size.constant() && std::abs(size.constantTerm()) <= kLargestSize;
  };
  auto checkTypes = [&](mlir::TypeRange types) {
    for (mlir::Type type : types)
      check(cast<TensorType>(type).getCount());
  };
  checkTypes(kernel.getOperandTypes());
  for (Operation &op : *kernel.getBody()) {
    checkTypes(op.getResultTypes());
    op.getAttrDictionary().walk([&](ExprAttr size) { check(size.getValue()); },
                                [&](ShapeAttr shape) { llvm::for_each(shape.getValue(), check); });
  }
  return fits ? DType::I32 : DType::I64;
}

} // namespace

Instructions::Instructions(const Kernel &kernel, const Target &target, Device device,
                           Declare declare)
    : unit(kernel.name, target, device), function(declare(unit.module())),
      code(function, indexTypeOf(kernel.op)) {}

std::string Instructions::compile(const CodeObserver &observer) {
  code.builder().CreateRetVoid();
  return unit.compile(observer);
}

} // namespace plait::cuda
