#include "ir/Literals.h"

#include "llvm/ADT/APSInt.h"

namespace plait {

Value createLiteral(mlir::OpBuilder &builder, mlir::Location loc, const Tensor &tensor) {
  auto type = mlir::RankedTensorType::get(tensor.sizes(),
                                          toBuiltinType(builder.getContext(), tensor.dtype()));
  // MLIR packs bools into bits, so they alone are not raw bytes.
  std::span<bool> bools = tensor.as<bool>();
  std::span<char> bytes = tensor.as<char>();
  auto value = tensor.dtype() == DType::Bool
                   ? mlir::DenseElementsAttr::get(type, ArrayRef(bools.data(), bools.size()))
                   : mlir::DenseElementsAttr::getFromRawBuffer(type, {bytes.data(), bytes.size()});
  return ConstantOp::create(builder, loc, cast<mlir::DenseIntOrFPElementsAttr>(value));
}

Tensor toTensor(ConstantOp literal) {
  mlir::DenseElementsAttr value = literal.getValue();
  Tensor tensor(dtypeOf(literal), value.getType().getShape().vec());
  if (tensor.dtype() == DType::Bool) {
    llvm::copy(value.getValues<bool>(), tensor.as<bool>().begin());
    return tensor;
  }
  ArrayRef<char> raw = value.getRawData(); // One element, if all are the same.
  for (size_t at = 0; at < tensor.bytes().size(); at += raw.size())
    llvm::copy(raw, tensor.as<char>().data() + at);
  return tensor;
}

Value createSplat(mlir::OpBuilder &builder, mlir::Location loc, TensorType type, double value) {
  mlir::Type element = toBuiltinType(builder.getContext(), type.getDType());
  mlir::Attribute number = isFloat(type.getDType())
                               ? mlir::Attribute(builder.getFloatAttr(element, value))
                               : builder.getIntegerAttr(element, static_cast<int64_t>(value));
  auto literal = mlir::DenseElementsAttr::get(mlir::RankedTensorType::get({}, element), number);
  Value scalar = ConstantOp::create(builder, loc, cast<mlir::DenseIntOrFPElementsAttr>(literal));
  return type.getRank() == 0 ? scalar : BroadcastOp::create(builder, loc, scalar, type.getShape());
}

std::optional<double> matchSplat(Value value) {
  Operation *op = value.getDefiningOp();
  while (op && isa<MovementOp>(op) && op->getNumOperands() == 1)
    op = op->getOperand(0).getDefiningOp();
  auto literal = llvm::dyn_cast_if_present<ConstantOp>(op);
  if (!literal || !literal.getValue().isSplat())
    return std::nullopt;
  if (isFloat(dtypeOf(value)))
    return literal.getValue().getSplatValue<mlir::FloatAttr>().getValueAsDouble();
  llvm::APSInt number(literal.getValue().getSplatValue<llvm::APInt>(), !isSigned(dtypeOf(value)));
  if (number.extend(65).getSignificantBits() > std::numeric_limits<double>::digits)
    return std::nullopt;
  return static_cast<double>(number.getExtValue());
}

} // namespace plait
