// Other passes see one function at a time. This one moves what they need across the boundaries: it
// takes constants and weights into bodies, and takes out of bodies whatever nobody reads.
#include "ir/Control.h"
#include "passes/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/BitVector.h"

namespace plait {
namespace {

using mlir::func::FuncOp;
using Functions = SmallVector<FuncOp, 2>;

Operation *returnOf(FuncOp function) { return function.front().getTerminator(); }

/// The functions whose results are the op's.
ArrayRef<FuncOp> producers(Operation *op, ArrayRef<FuncOp> callees) {
  return callees.drop_front(isa<WhileOp>(op) ? 1 : 0);
}

void updateType(FuncOp function) {
  function.setType(mlir::FunctionType::get(function.getContext(),
                                           function.front().getArgumentTypes(),
                                           returnOf(function)->getOperandTypes()));
}

/// Whether `value` is a constant, weight or iota, seen through a few views.
bool isFree(Value value, int depth = 0) {
  constexpr int kDeepest = 6;
  Operation *op = value.getDefiningOp();
  return op && depth < kDeepest && (isa<ConstantOp, ParameterOp>(op) || op->hasTrait<View>()) &&
         llvm::all_of(op->getOperands(), [&](Value operand) { return isFree(operand, depth + 1); });
}

Value cloneFree(Value value, mlir::OpBuilder &builder, mlir::IRMapping &copies) {
  if (!copies.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      cloneFree(operand, builder, copies);
    builder.clone(*value.getDefiningOp(), copies);
  }
  return copies.lookup(value);
}

/// A value that a loop only hands on becomes an invariant, which leaves the carried one unread.
void freezeUnchanged(Operation *op, ArrayRef<FuncOp> callees) {
  FuncOp body = callees.back();
  for (auto [i, first] : llvm::enumerate(llvm::to_vector_of<Value>(carriedOperands(op)))) {
    if (returnOf(body)->getOperand(i) != body.getArgument(i))
      continue;
    op->getResult(i).replaceAllUsesWith(first);
    invariantOperands(op).append(first);
    for (FuncOp callee : callees) {
      Value invariant = callee.front().addArgument(first.getType(), first.getLoc());
      callee.getArgument(i).replaceAllUsesWith(invariant);
    }
  }
}

void sinkFreeOperands(Operation *op, FuncOp callee) {
  mlir::OperandRange invariants = invariantOperands(op);
  auto builder = mlir::OpBuilder::atBlockBegin(&callee.front());
  mlir::IRMapping copies;
  for (auto [operand, argument] :
       llvm::zip_equal(invariants, callee.getArguments().take_back(invariants.size())))
    if (!argument.use_empty() && isFree(operand))
      argument.replaceAllUsesWith(cloneFree(operand, builder, copies));
}

/// The results that are read, and the carried values that those or the test depend on.
llvm::BitVector findLiveResults(Operation *op, ArrayRef<FuncOp> callees) {
  llvm::BitVector live(op->getNumResults());
  SmallVector<Value> pending;
  auto markLive = [&](unsigned result) {
    live.set(result);
    pending.push_back(returnOf(callees.back())->getOperand(result));
  };
  for (mlir::OpResult result : op->getResults())
    if (!result.use_empty())
      markLive(result.getResultNumber());
  if (isa<WhileOp>(op))
    pending.push_back(returnOf(callees.front())->getOperand(0));
  for (FuncOp callee : callees)
    for (BindOp bind : callee.getOps<BindOp>())
      pending.push_back(bind.getValue());
  for (llvm::DenseSet<Value> seen; !pending.empty();) {
    Value value = pending.pop_back_val();
    if (!seen.insert(value).second)
      continue;
    if (auto argument = dyn_cast<mlir::BlockArgument>(value); !argument)
      llvm::append_range(pending, value.getDefiningOp()->getOperands());
    else if (argument.getArgNumber() < carriedOperands(op).size())
      markLive(argument.getArgNumber());
  }
  return live;
}

/// Erases the operand that becomes argument number `position`.
void erasePassedOperand(Operation *op, unsigned position) {
  SmallVector<mlir::MutableOperandRange, 3> lists;
  if (auto counted = dyn_cast<LoopOp>(op))
    lists = {counted.getCarriedMutable(), counted.getSequencesMutable()};
  else if (auto tested = dyn_cast<WhileOp>(op))
    lists = {tested.getCarriedMutable()};
  lists.push_back(invariantOperands(op));
  for (mlir::MutableOperandRange &list : lists) {
    if (position < list.size())
      return list.erase(position);
    position -= list.size();
  }
}

void keepOnlyResults(Operation *op, const llvm::BitVector &live) {
  SmallVector<Value> kept;
  for (unsigned result : live.set_bits())
    kept.push_back(op->getResult(result));
  Operation *smaller =
      mlir::OpBuilder(op).create(op->getLoc(), op->getName().getIdentifier(), op->getOperands(),
                                 mlir::ValueRange(kept).getTypes());
  smaller->copyProperties(op->getPropertiesStorage());
  mlir::ValueRange results = smaller->getResults();
  for (auto [before, after] : llvm::zip_equal(kept, results))
    before.replaceAllUsesWith(after);
  op->erase();
}

class ControlSimplifier {
public:
  explicit ControlSimplifier(mlir::ModuleOp module) : table(module) {
    for (FuncOp function : module.getOps<FuncOp>())
      countCalls(function);
  }

  /// Goes forward, and from callers to bodies.
  void specialize(FuncOp function) {
    for (Operation *op = &function.front().front(); op;) {
      if (Operation *next = inlineIfDecided(op)) {
        op = next;
        continue;
      }
      if (op->hasTrait<Control>()) {
        Functions callees = claimCallees(op);
        freezeUnchanged(op, callees);
        for (FuncOp callee : callees) {
          sinkFreeOperands(op, callee);
          specialize(callee);
        }
      }
      op = op->getNextNode();
    }
  }

  /// Goes backward. No two ops may share a function.
  void prune(FuncOp function) {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front()))) {
      if (op.getNumResults() > 0 && op.use_empty())
        op.erase();
      else if (op.hasTrait<Control>())
        pruneCall(&op);
    }
  }

private:
  FuncOp lookUp(mlir::FlatSymbolRefAttr name) const { return table.lookup<FuncOp>(name.getAttr()); }

  void countCalls(FuncOp function) {
    for (Operation &op : function.getOps())
      for (mlir::FlatSymbolRefAttr name : calleeNames(&op))
        ++calls[name];
  }

  /// Returns the op to go on with, if `op` was an `if` of a constant.
  Operation *inlineIfDecided(Operation *op) {
    auto branch = dyn_cast<IfOp>(op);
    auto condition = branch ? branch.getCondition().getDefiningOp<ConstantOp>() : nullptr;
    if (!condition)
      return nullptr;
    FuncOp taken = lookUp(condition.getValue().getSplatValue<bool>() ? branch.getOnTrueAttr()
                                                                     : branch.getOnFalseAttr());
    if (!taken.getOps<BindOp>().empty()) // Another copy of it may bind the same symbols.
      return nullptr;
    countCalls(taken);
    mlir::OpBuilder builder(op->getNextNode());
    mlir::IRMapping copies;
    copies.map(taken.getArguments(), branch.getInputs());
    for (Operation &inner : taken.front().without_terminator())
      builder.clone(inner, copies);
    for (auto [result, value] : llvm::zip_equal(op->getResults(), returnOf(taken)->getOperands()))
      result.replaceAllUsesWith(copies.lookup(value));
    Operation *next = op->getNextNode();
    op->erase();
    return next;
  }

  /// Gives `op` copies of the functions that it shares.
  Functions claimCallees(Operation *op) {
    for (mlir::NamedAttribute attribute : op->getAttrDictionary()) {
      auto name = dyn_cast<mlir::FlatSymbolRefAttr>(attribute.getValue());
      if (!name || calls[name] == 1)
        continue;
      --calls[name];
      FuncOp copy = lookUp(name).clone();
      auto fresh = mlir::FlatSymbolRefAttr::get(table.insert(copy));
      op->setAttr(attribute.getName(), fresh);
      calls[fresh] = 1;
      countCalls(copy);
    }
    return calleesOf(op);
  }

  Functions calleesOf(Operation *op) const {
    return llvm::map_to_vector<2>(calleeNames(op), [&](auto name) { return lookUp(name); });
  }

  void pruneCall(Operation *op) {
    Functions callees = calleesOf(op);
    llvm::BitVector live = findLiveResults(op, callees);
    for (FuncOp callee : producers(op, callees))
      returnOf(callee)->eraseOperands(llvm::BitVector(live).flip());
    for (FuncOp callee : callees)
      prune(callee);

    size_t carried = carriedOperands(op).size();
    for (unsigned i : llvm::reverse(llvm::seq<unsigned>(passedOperands(op).size()))) {
      auto reads = [&](FuncOp callee) { return !callee.getArgument(i).use_empty(); };
      if (i < carried ? live[i] : llvm::any_of(callees, reads))
        continue;
      erasePassedOperand(op, i);
      for (FuncOp callee : callees)
        callee.front().eraseArgument(i);
    }
    for (FuncOp callee : callees) {
      callee.removeArgAttrsAttr();
      callee.removeResAttrsAttr();
      updateType(callee);
    }
    if (!live.all())
      keepOnlyResults(op, live);
  }

  mlir::SymbolTable table;
  llvm::DenseMap<mlir::Attribute, int> calls; // At least as many as there are.
};

} // namespace

void simplifyControl(FuncOp function, const Target &) {
  if (function.isPrivate())
    return;
  auto module = function->getParentOfType<mlir::ModuleOp>();
  ControlSimplifier simplifier(module);
  simplifier.specialize(function);
  simplifier.prune(function);
  eraseUncalledFunctions(module);
}

} // namespace plait
