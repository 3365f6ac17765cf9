// Identities of pointwise ops. All but the cube hold bit for bit, for NaN, infinities and -0 too.
#include "ir/Literals.h"
#include "passes/Simplify.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace plait::simplification {
namespace {

/// Whether every element of `value` is `number`. Zeros of floats must agree in sign.
bool isAll(Value value, double number) {
  ConstantOp scalar = scalarOf(value);
  std::optional<double> found = scalar ? matchSplat(scalar) : std::nullopt;
  return found == number &&
         (!isFloat(dtypeOf(value)) || std::signbit(*found) == std::signbit(number));
}

bool hasAllBitsSet(Value value) {
  ConstantOp scalar = scalarOf(value);
  return scalar && scalar.getValue().getSplatValue<llvm::APInt>().isAllOnes();
}

/// Whether `op` gives its other operand when one operand is `value`.
bool isNeutral(Operation *op, Value value) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](AddOp) { return isAll(value, -0.0); })
      .Case<SubOp, OrOp, XorOp, ShlOp, ShrOp>([&](auto) { return isAll(value, 0); })
      .Case<MulOp, DivOp, PowOp>([&](auto) { return isAll(value, 1); })
      .Case([&](AndOp) { return hasAllBitsSet(value); })
      .Default(false);
}

/// Whether `op` gives `value` when one operand is `value`.
bool isAbsorbing(Operation *op, Value value) {
  if (isa<OrOp>(op))
    return hasAllBitsSet(value);
  return isa<AndOp, MulOp>(op) && !isFloat(dtypeOf(value)) && isAll(value, 0);
}

Value dropConstantOperand(Operation *op, Builder &) {
  if (op->getNumOperands() != 2)
    return {};
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  if (isNeutral(op, rhs) || isAbsorbing(op, lhs))
    return lhs;
  if (op->hasTrait<mlir::OpTrait::IsCommutative>() && (isNeutral(op, lhs) || isAbsorbing(op, rhs)))
    return rhs;
  return {};
}

template <typename Op> Value cancelPair(Op op, Builder &) {
  auto inner = op.getInput().template getDefiningOp<Op>();
  return inner ? inner.getInput() : Value();
}

/// A cube rounds twice this way, as it does in PyTorch.
Value expandPower(PowOp op, Builder &builder) {
  Value x = op.getLhs();
  if (isAll(op.getRhs(), 2))
    return MulOp::create(builder, x, x);
  if (isAll(op.getRhs(), 3))
    return MulOp::create(builder, MulOp::create(builder, x, x), x);
  return {};
}

Value multiplyByExactInverse(DivOp op, Builder &builder) {
  ConstantOp divisor = scalarOf(op.getRhs());
  llvm::APFloat inverse(0.0);
  if (!divisor || !isFloat(dtypeOf(op)) ||
      !divisor.getValue().getSplatValue<llvm::APFloat>().getExactInverse(&inverse))
    return {};
  return MulOp::create(builder, op.getLhs(),
                       createSplat(builder, op.getLoc(), typeOf(op), inverse.convertToDouble()));
}

Value decideSelect(SelectOp op, Builder &) {
  if (isAll(op.getCondition(), 1) || op.getOnTrue() == op.getOnFalse())
    return op.getOnTrue();
  return isAll(op.getCondition(), 0) ? op.getOnFalse() : Value();
}

/// The binary digits that a number of `dtype` has, apart from its sign.
unsigned digitsOf(mlir::MLIRContext *context, DType dtype) {
  mlir::Type type = toBuiltinType(context, dtype);
  return isFloat(dtype) ? cast<mlir::FloatType>(type).getFPMantissaWidth()
                        : type.getIntOrFloatBitWidth() - isSigned(dtype);
}

bool holdsEveryValue(mlir::MLIRContext *context, DType wide, DType narrow) {
  if (isFloat(narrow))
    return isFloat(wide) && bytesOf(wide) > bytesOf(narrow);
  bool keepsSign = !isSigned(narrow) || isSigned(wide) || isFloat(wide);
  return keepsSign && digitsOf(context, wide) >= digitsOf(context, narrow);
}

Value mergeCasts(CastOp op, Builder &builder) {
  auto inner = op.getInput().getDefiningOp<CastOp>();
  if (!inner)
    return {};
  DType from = dtypeOf(inner.getInput()), middle = inner.getDtype(), to = op.getDtype();
  // An integer that does not fit wraps, but saturates if it goes by way of a float.
  bool saturates = isInteger(from) && isFloat(middle) && isInteger(to) &&
                   !holdsEveryValue(op.getContext(), to, from);
  if (saturates || !holdsEveryValue(op.getContext(), middle, from))
    return {};
  return CastOp::create(builder, inner.getInput(), to);
}

/// Computes each distinct element once, where every operand repeats along some axis.
Value computeBeforeBroadcast(Operation *op, Builder &builder) {
  if (!isArithmetic(op))
    return {};
  SmallVector<Value> operands;
  Shape small;
  for (Value operand : op->getOperands()) {
    auto broadcast = operand.getDefiningOp<BroadcastOp>();
    if (!broadcast)
      return {};
    const Shape &shape = shapeOf(operands.emplace_back(broadcast.getInput()));
    small.resize(std::max(small.size(), shape.size()), 1);
    for (auto [common, size] : llvm::zip(small, shape))
      common = size == 1 ? common : size;
  }
  const Shape &full = shapeOf(op->getResult(0));
  if (small == full)
    return {};
  for (Value &operand : operands)
    operand = createBroadcast(builder, operand, small);
  return createBroadcast(builder, cloneWith(builder, op, operands, small), full);
}

} // namespace

void addPointwiseRules(Rules &rules) {
  rules.add(dropConstantOperand);
  rules.add(cancelPair<NegOp>);
  rules.add(cancelPair<NotOp>);
  rules.add(expandPower);
  rules.add(multiplyByExactInverse);
  rules.add(decideSelect);
  rules.add(mergeCasts);
  rules.add(computeBeforeBroadcast);
}

} // namespace plait::simplification
