#include "ir/Control.h"

#include "ir/Program.h"
#include "support/Error.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

using mlir::LogicalResult;
using mlir::func::FuncOp;

std::string show(mlir::TypeRange types) {
  std::vector<std::string> texts;
  for (mlir::Type type : types) {
    auto tensor = cast<TensorType>(type);
    texts.push_back(fmt::format("{}{}", tensor.getDType(), tensor.getShape()));
  }
  return fmt::format("({})", fmt::join(texts, ", "));
}

TensorType conditionType(Operation *op) {
  return TensorType::get(op->getContext(), {}, DType::Bool);
}

SmallVector<mlir::Type> passedTypes(Operation *op) {
  SmallVector<mlir::Type> types(passedOperands(op).getTypes());
  if (auto loop = dyn_cast<LoopOp>(op))
    for (auto [i, sequence] : llvm::enumerate(loop.getSequences()))
      types[loop.getCarried().size() + i] = itemType(typeOf(sequence));
  return types;
}

LogicalResult verifyCall(Operation *op, mlir::FlatSymbolRefAttr name, mlir::TypeRange returned,
                         mlir::SymbolTableCollection &tables) {
  auto callee = tables.lookupNearestSymbolFrom<FuncOp>(op, name);
  if (!callee || !callee.isPrivate() || !callee.getBody().hasOneBlock())
    return op->emitOpError("needs a private function of one block named ") << name;
  SmallVector<mlir::Type> passed = passedTypes(op);
  if (callee.getFunctionType() != mlir::FunctionType::get(op->getContext(), passed, returned))
    return op->emitOpError("needs ")
           << name << " to take " << show(passed) << " and return " << show(returned);
  return mlir::success();
}

LogicalResult verifyCarried(Operation *op, mlir::ValueRange last) {
  mlir::TypeRange carried(carriedOperands(op)), results(last);
  if (llvm::equal(carried, results))
    return mlir::success();
  return op->emitOpError("carries ") << show(carried) << " but gives " << show(results);
}

} // namespace

LogicalResult IfOp::verifySymbolUses(mlir::SymbolTableCollection &tables) {
  if (getCondition().getType() != conditionType(*this))
    return emitOpError("needs a scalar condition");
  return mlir::success(succeeded(verifyCall(*this, getOnTrueAttr(), getResultTypes(), tables)) &&
                       succeeded(verifyCall(*this, getOnFalseAttr(), getResultTypes(), tables)));
}

LogicalResult WhileOp::verifySymbolUses(mlir::SymbolTableCollection &tables) {
  return mlir::success(succeeded(verifyCarried(*this, getOutputs())) &&
                       succeeded(verifyCall(*this, getTestAttr(), conditionType(*this), tables)) &&
                       succeeded(verifyCall(*this, getBodyAttr(), getResultTypes(), tables)));
}

LogicalResult LoopOp::verifySymbolUses(mlir::SymbolTableCollection &tables) {
  size_t carried = getCarried().size();
  if (failed(verifyCarried(*this, getOutputs().take_front(carried))))
    return mlir::failure();
  auto isSequence = [&](Value value) {
    return typeOf(value).getRank() > 0 && typeOf(value).getSize(0) == getLength();
  };
  if (provablyLess(getLength(), 0) || !llvm::all_of(getSequences(), isSequence) ||
      !llvm::all_of(getOutputs().drop_front(carried), isSequence))
    return emitOpError("needs sequences and stacks of length ") << getLength().str();
  SmallVector<mlir::Type> returned(getResultTypes());
  for (mlir::Type &type : llvm::drop_begin(returned, carried))
    type = itemType(cast<TensorType>(type));
  return verifyCall(*this, getBodyAttr(), returned, tables);
}

SmallVector<mlir::FlatSymbolRefAttr, 2> calleeNames(Operation *op) {
  if (auto branch = dyn_cast<IfOp>(op))
    return {branch.getOnTrueAttr(), branch.getOnFalseAttr()};
  if (auto loop = dyn_cast<WhileOp>(op))
    return {loop.getTestAttr(), loop.getBodyAttr()};
  if (auto loop = dyn_cast<LoopOp>(op))
    return {loop.getBodyAttr()};
  return {};
}

SmallVector<FuncOp, 2> calleesOf(Operation *op, mlir::SymbolTableCollection &tables) {
  return llvm::map_to_vector<2>(calleeNames(op), [&](mlir::FlatSymbolRefAttr name) {
    return tables.lookupNearestSymbolFrom<FuncOp>(op, name);
  });
}

std::vector<FuncOp> functionsFrom(FuncOp root) {
  mlir::SymbolTableCollection tables;
  std::vector<FuncOp> functions;
  llvm::DenseMap<FuncOp, bool> isFinished;
  auto visit = [&](auto &self, FuncOp function) -> void {
    if (auto [entry, isNew] = isFinished.try_emplace(function, false); !isNew) {
      if (!entry->second)
        throw Error("{}: the function @{} calls itself", describe(function.getLoc()),
                    function.getName().str());
      return;
    }
    for (Operation &op : function.front())
      for (FuncOp callee : calleesOf(&op, tables))
        self(self, callee);
    isFinished[function] = true;
    functions.push_back(function);
  };
  visit(visit, root);
  return functions;
}

void eraseUncalledFunctions(mlir::ModuleOp module) {
  llvm::DenseSet<FuncOp> called;
  for (FuncOp function : module.getOps<FuncOp>())
    if (!function.isPrivate())
      called.insert_range(functionsFrom(function));
  for (FuncOp function : llvm::make_early_inc_range(module.getOps<FuncOp>()))
    if (!called.contains(function))
      function.erase();
}

mlir::OperandRange passedOperands(Operation *op) {
  return op->getOperands().drop_front(isa<IfOp>(op) ? 1 : 0);
}

mlir::OperandRange carriedOperands(Operation *op) {
  if (auto loop = dyn_cast<WhileOp>(op))
    return loop.getCarried();
  auto loop = dyn_cast<LoopOp>(op);
  return loop ? loop.getCarried() : op->getOperands().take_front(0);
}

mlir::MutableOperandRange invariantOperands(Operation *op) {
  if (auto branch = dyn_cast<IfOp>(op))
    return branch.getInputsMutable();
  auto loop = dyn_cast<WhileOp>(op);
  return loop ? loop.getInvariantsMutable() : cast<LoopOp>(op).getInvariantsMutable();
}

TensorType itemType(TensorType sequence) {
  return sequence.withShape(ArrayRef(sequence.getShape()).drop_front());
}

TensorType stackType(TensorType item, const Expr &length) {
  Shape shape{length};
  llvm::append_range(shape, item.getShape());
  return item.withShape(shape);
}

} // namespace plait
