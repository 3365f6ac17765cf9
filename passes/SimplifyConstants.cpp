// Constant folding. The interpreter does the arithmetic, so folding cannot disagree with it.
#include "ir/Literals.h"
#include "ir/reference/Interpreter.h"
#include "passes/Simplify.h"
#include "support/Error.h"

namespace plait::simplification {
namespace {

bool isSmall(Value value) {
  TensorType type = typeOf(value);
  return type.getStaticShape() && provablyAtMost(type.getCount(), kLargestLiteral);
}

/// Whether `op` is a constant in a form that costs no more than a literal does.
bool isFolded(Operation *op) {
  if (auto broadcast = llvm::dyn_cast_if_present<BroadcastOp>(op))
    op = broadcast.getInput().getDefiningOp();
  return llvm::isa_and_present<ConstantOp, IotaOp>(op);
}

bool isKnown(Value value) { return isFolded(value.getDefiningOp()) && isSmall(value); }

std::vector<Tensor> evaluateKnown(Operation *op) {
  std::vector<Tensor> operands;
  for (Value operand : op->getOperands())
    operands.push_back(evaluateKnown(operand.getDefiningOp()).front());
  return evaluate(op, operands);
}

bool hasSymbolicAttribute(Operation *op) {
  auto check = [](ArrayRef<Expr> sizes) {
    bool isStatic = llvm::all_of(sizes, [](const Expr &size) { return size.constant(); });
    return isStatic ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
  };
  return op->getAttrDictionary()
      .walk([&](ExprAttr size) { return check(size.getValue()); },
            [&](ShapeAttr shape) { return check(shape.getValue()); })
      .wasInterrupted();
}

SmallVector<Value> foldLiterals(Operation *op, Builder &builder) {
  if (isFolded(op) || isa<ParameterOp, MaterializeOp, KernelOp>(op) || op->hasTrait<Hosted>() ||
      !llvm::all_of(op->getOperands(), isKnown) || !llvm::all_of(op->getResults(), isSmall) ||
      hasSymbolicAttribute(op))
    return {};
  try {
    return llvm::map_to_vector(evaluateKnown(op), [&](const Tensor &result) {
      return createLiteral(builder, op->getLoc(), result);
    });
  } catch (const Error &) {
    return {}; // It is the run that is to fail, and only if the result is needed.
  }
}

Value foldPointwiseSplats(Operation *op, Builder &builder) {
  if (!isArithmetic(op) || !llvm::all_of(op->getOperands(), scalarOf))
    return {};
  std::vector<Tensor> scalars;
  for (Value operand : op->getOperands())
    scalars.push_back(toTensor(scalarOf(operand)));
  Value scalar = createLiteral(builder, op->getLoc(), evaluate(op, scalars).front());
  return createBroadcast(builder, scalar, shapeOf(op->getResult(0)));
}

SmallVector<Value> foldMovedSplats(Operation *op, Builder &builder) {
  ConstantOp scalar = isa<MovementOp>(op) ? scalarOf(op->getOperand(0)) : nullptr;
  auto isSame = [&](Value operand) {
    ConstantOp other = scalarOf(operand);
    return other && other.getValue() == scalar.getValue();
  };
  if (!scalar || isFolded(op) || !llvm::all_of(op->getOperands(), isSame))
    return {};
  return llvm::map_to_vector(op->getResults(), [&](Value result) {
    return createBroadcast(builder, scalar, shapeOf(result));
  });
}

/// An empty tensor has no element that is not zero.
Value foldEmpty(Operation *op, Builder &builder) {
  TensorType type = typeOf(op->getResult(0));
  if (op->getNumResults() > 1 || !llvm::is_contained(type.getShape(), 0) ||
      scalarOf(op->getResult(0)) || isa<MaterializeOp>(op))
    return {};
  return createSplat(builder, op->getLoc(), type, 0);
}

Value shrinkSplat(ConstantOp op, Builder &builder) {
  mlir::DenseElementsAttr value = op.getValue();
  if (shapeOf(op).empty() || !value.isSplat())
    return {};
  auto scalar = value.resizeSplat(value.getType().clone(ArrayRef<int64_t>()));
  return createBroadcast(builder,
                         ConstantOp::create(builder, cast<mlir::DenseIntOrFPElementsAttr>(scalar)),
                         shapeOf(op));
}

} // namespace

void addFoldingRules(Rules &rules) {
  rules.add(foldEmpty);
  rules.add(shrinkSplat);
  rules.add(foldMovedSplats);
  rules.add(foldPointwiseSplats);
  rules.add(foldLiterals);
}

} // namespace plait::simplification
