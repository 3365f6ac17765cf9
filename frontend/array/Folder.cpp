#include "frontend/array/Folder.h"

#include "ir/Literals.h"
#include "ir/reference/Interpreter.h"
#include "passes/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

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

void sortInProgramOrder(SmallVector<Operation *, 0> &ops) {
  llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
}

/// A function of `leaves` that runs copies of `ops`, and returns the results of the last.
mlir::func::FuncOp outline(mlir::ModuleOp module, SmallVector<Operation *, 0> ops,
                           mlir::ValueRange leaves) {
  sortInProgramOrder(ops);
  auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
  auto function = mlir::func::FuncOp::create(
      builder, module.getLoc(), "main",
      builder.getFunctionType(leaves.getTypes(), ops.back()->getResultTypes()));
  builder.setInsertionPointToStart(function.addEntryBlock());
  mlir::IRMapping copies;
  copies.map(leaves, function.getArguments());
  for (Operation *op : ops)
    builder.clone(*op, copies);
  mlir::func::ReturnOp::create(builder, module.getLoc(), copies.lookup(ops.back())->getResults());
  return function;
}

} // namespace

void Folder::foldIfSmall(Operation *op) {
  if (!isa<GradientOp>(op) && llvm::all_of(op->getResults(), isSmall))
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
  SmallVector<Operation *, 0> ops(needed.begin(), needed.end());
  for (Operation *op : ops)
    if (op->hasTrait<Hosted>())
      return op->getResult(0);
  sortInProgramOrder(ops);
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
    if (result.use_empty() || variables.contains(result))
      continue;
    if (const Tensor *tensor = tensorOf(result); tensor && isSmall(result))
      result.replaceAllUsesWith(createLiteral(builder, op->getLoc(), *tensor));
    else if (symbolic.contains(result) && !isFloat(dtypeOf(result)))
      result.replaceAllUsesWith(createFromSizes(builder, result, symbolic.at(result)));
  }
}

void Folder::fold(Operation *op) {
  auto isVariable = [&](Value value) { return variables.contains(value); };
  if (isa<WatchOp>(op) || llvm::any_of(op->getOperands(), isVariable))
    for (Value result : op->getResults())
      if (isFloat(dtypeOf(result)))
        variables.insert(result);
  if (isa<GradientOp>(op))
    foldGradient(op);
  else if (isa<ParameterOp>(op))
    foldParameter(op);
  else if (!foldNumerically(op) && llvm::all_of(op->getResults(), isSmall))
    foldSymbolically(op);
}

void Folder::foldParameter(Operation *op) {
  llvm::StringRef key = cast<ParameterOp>(op).getKey();
  readKeys.insert(key);
  tensors.try_emplace(op->getResult(0), parameters.find(std::string_view(key))->second);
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

void Folder::foldGradient(Operation *op) {
  llvm::SetVector<Operation *> needed;
  llvm::SetVector<Value> leaves;
  needed.insert(op);
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value operand : needed[next]->getOperands()) {
      if (!tensorOf(operand) || hasSymbols(needed[next]))
        return;
      variables.contains(operand) ? needed.insert(operand.getDefiningOp()) : leaves.insert(operand);
    }
  std::vector<Tensor> inputs;
  for (Value leaf : leaves)
    inputs.push_back(*tensorOf(leaf));

  mlir::OwningOpRef<mlir::ModuleOp> scratch = mlir::ModuleOp::create(op->getLoc());
  mlir::func::FuncOp function = outline(*scratch, needed.takeVector(), leaves.getArrayRef());
  differentiate(function, {});
  for (auto [result, tensor] : llvm::zip(op->getResults(), interpret(function, {}, inputs)))
    tensors.try_emplace(result, tensor);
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
