#include "frontend/array/Folder.h"

#include "ir/Literals.h"
#include "ir/reference/Interpreter.h"

namespace plait::array {
namespace {

bool isSmall(Value value) {
  return typeOf(value).getStaticShape() &&
         typeOf(value).getCount().constantTerm() <= kLargestLiteral;
}

bool hasSymbols(Operation *op) {
  auto isSymbolic = [](const Expr &size) { return !size.constant(); };
  return llvm::any_of(op->getAttrs(), [&](mlir::NamedAttribute attribute) {
    if (auto shape = dyn_cast<ShapeAttr>(attribute.getValue()))
      return llvm::any_of(shape.getValue(), isSymbolic);
    auto size = dyn_cast<ExprAttr>(attribute.getValue());
    return size && isSymbolic(size.getValue());
  });
}

Value createFromSizes(mlir::OpBuilder &builder, Value like, const Fractions &elements) {
  mlir::Location loc = like.getLoc();
  auto reshaped = [&](Value value, const Shape &shape) -> Value {
    return shapeOf(value) == shape ? value : ReshapeOp::create(builder, loc, value, shape);
  };
  SmallVector<Value> pieces;
  for (const Fraction &element : elements)
    pieces.push_back(SizeOp::create(builder, loc, element.numerator));
  Value all = pieces.front();
  if (pieces.size() > 1) {
    for (Value &piece : pieces)
      piece = reshaped(piece, {1});
    all = ConcatOp::create(builder, loc, pieces, int64_t{0});
  }
  all = reshaped(all, shapeOf(like));
  return dtypeOf(like) == DType::I64 ? all : CastOp::create(builder, loc, all, dtypeOf(like));
}

} // namespace

void Folder::foldIfSmall(Operation *op) {
  if (!isa<WatchOp>(op) && llvm::all_of(op->getResults(), isSmall))
    fold(op);
}

Value Folder::resolve(Value value) {
  llvm::DenseSet<Operation *> needed;
  for (SmallVector<Value> pending{value}; !pending.empty();) {
    Value next = pending.pop_back_val();
    if (auto argument = dyn_cast<mlir::BlockArgument>(next))
      return argument;
    if (!isKnown(next) && needed.insert(next.getDefiningOp()).second)
      llvm::append_range(pending, next.getDefiningOp()->getOperands());
  }
  SmallVector<Operation *> ops(needed.begin(), needed.end());
  for (Operation *op : ops)
    if (op->hasTrait<Control>())
      return op->getResult(0);
  llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : ops)
    fold(op);
  return {};
}

const Tensor *Folder::tensorOf(Value value) const {
  auto found = tensors.find(value);
  return found == tensors.end() ? nullptr : &found->second;
}

std::optional<Fractions> Folder::fractionsOf(Value value) const {
  if (const Tensor *tensor = tensorOf(value))
    return isSmall(value) ? toFractions(*tensor) : std::nullopt;
  auto found = symbolic.find(value);
  return found == symbolic.end() ? std::nullopt : std::optional(found->second);
}

void Folder::replaceKnownResults(Operation *op) const {
  if (isa<ConstantOp>(op))
    return;
  mlir::OpBuilder builder(op);
  for (Value result : op->getResults()) {
    if (result.use_empty())
      continue;
    if (const Tensor *tensor = tensorOf(result); tensor && isSmall(result))
      result.replaceAllUsesWith(createLiteral(builder, op->getLoc(), *tensor));
    else if (symbolic.contains(result) && !isFloat(dtypeOf(result)))
      result.replaceAllUsesWith(createFromSizes(builder, result, symbolic.at(result)));
  }
}

void Folder::fold(Operation *op) {
  if (auto parameter = dyn_cast<ParameterOp>(op))
    tensors.try_emplace(parameter, parameters.find(std::string_view(parameter.getKey()))->second);
  else if (!foldNumerically(op) && llvm::all_of(op->getResults(), isSmall))
    foldSymbolically(op);
}

bool Folder::foldNumerically(Operation *op) {
  std::vector<Tensor> operands;
  for (Value operand : op->getOperands())
    if (const Tensor *tensor = tensorOf(operand))
      operands.push_back(*tensor);
  if (operands.size() < op->getNumOperands() || hasSymbols(op))
    return false;
  for (auto [result, tensor] : llvm::zip(op->getResults(), evaluate(op, operands)))
    tensors.try_emplace(result, tensor);
  return true;
}

void Folder::foldSymbolically(Operation *op) {
  std::vector<Fractions> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Fractions> elements = fractionsOf(operand);
    if (!elements)
      return;
    operands.push_back(std::move(*elements));
  }
  for (mlir::OpResult result : op->getResults())
    if (auto elements = evaluateSymbolically(result, operands, assumeExact)) {
      if (std::optional<Tensor> tensor = toTensor(*elements, typeOf(result)))
        tensors.try_emplace(result, *tensor);
      else
        symbolic.try_emplace(result, std::move(*elements));
    }
}

} // namespace plait::array
