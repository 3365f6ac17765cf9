// Reverse-mode differentiation. Each `gradient` op is replaced, in program order, by the ops that
// compute it. A later one thus finds only ordinary ops behind it, which gives higher orders. The
// `watch` and `stop_gradient` markers stay until the end, since every order has to see them.
#include "ir/Control.h"
#include "ir/Literals.h"
#include "ir/Program.h"
#include "passes/DeadCode.h"
#include "passes/Gradient.h"
#include "passes/Passes.h"
#include "support/Error.h"

namespace plait {
namespace differentiation {
namespace {

using mlir::func::FuncOp;

/// The ops before the insertion point, as far back as the first of `variables`.
auto opsSince(mlir::ValueRange variables, Builder &builder) {
  ValueSet ahead(variables.begin(), variables.end());
  mlir::Block::iterator end = builder.getInsertionPoint(), begin = end;
  while (!ahead.empty() && begin != builder.getBlock()->begin())
    for (Value result : (--begin)->getResults())
      ahead.erase(result);
  return llvm::make_range(begin, end);
}

class Sweep {
public:
  Sweep(Builder &builder, mlir::ValueRange variables)
      : builder(builder), active(variables.begin(), variables.end()) {
    auto range = opsSince(variables, builder);
    spreadForward(range, active);
    llvm::append_range(ops, llvm::make_pointer_range(range));
  }

  void add(Value primal, Value cotangent) {
    if (!cotangent || !active.contains(primal))
      return;
    Formula term = Formula(builder, cotangent).cast(dtypeOf(primal)).reshape(shapeOf(primal));
    Value &sum = sums[primal];
    sum = sum ? term.with(sum) + term : term;
  }

  void run() {
    mlir::Location loc = builder.getLoc();
    for (Operation *op : llvm::reverse(ops))
      stepOver(op);
    builder.setLoc(loc);
  }

  Cotangents cotangentsOf(mlir::ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return sums.lookup(value); });
  }

private:
  void stepOver(Operation *op) {
    if (llvm::none_of(op->getResults(), [&](Value result) { return sums.contains(result); }))
      return;
    Rule *rule = findRule(op->getName().getStringRef());
    if (!rule)
      throw Error("{}: '{}' has no gradient", describe(op->getLoc()),
                  op->getName().getStringRef().str());
    builder.setLoc(op->getLoc());
    Cotangents terms = rule({builder, op, cotangentsOf(op->getResults()), active});
    for (auto [operand, term] : llvm::zip(op->getOperands(), terms))
      add(operand, term);
  }

  Builder &builder;
  ValueSet active;
  std::vector<Operation *> ops;
  llvm::DenseMap<Value, Value> sums;
};

void expand(GradientOp op, mlir::SymbolTable &functions) {
  for (Value variable : op.getWatched())
    if (!variable.getDefiningOp<WatchOp>())
      throw Error("{}: an array is not watched in the same branch or loop as its gradient is taken",
                  describe(op.getLoc()));
  Builder builder(functions, op.getLoc(), op);
  Cotangents gradients =
      pullBack(builder, op.getOutputs(), Cotangents(op.getCotangents()), op.getWatched());
  for (auto [result, gradient] : llvm::zip_equal(op.getResults(), gradients))
    result.replaceAllUsesWith(builder.orZeros(gradient, result));
  op.erase();
}

void expandAll(FuncOp function, mlir::SymbolTable &functions) {
  eraseDeadOps(function);
  for (GradientOp op : llvm::to_vector(function.getOps<GradientOp>()))
    expand(op, functions);
}

void removeMarkers(FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    if (isa<WatchOp, StopGradientOp>(op)) {
      op.replaceAllUsesWith(op.getOperands());
      op.erase();
    }
  eraseDeadOps(function);
}

} // namespace

Value Builder::orZeros(Value cotangent, Value primal) {
  return cotangent ? cotangent : createSplat(*this, getLoc(), typeOf(primal), 0);
}

bool passesGradients(Operation &op) { return !isa<StopGradientOp, FloorOp, CeilOp, RoundOp>(op); }

void spreadForward(llvm::iterator_range<mlir::Block::iterator> ops, ValueSet &active) {
  auto isActive = [&](Value value) { return active.contains(value); };
  for (Operation &op : ops)
    if (passesGradients(op) && llvm::any_of(op.getOperands(), isActive))
      for (Value result : op.getResults())
        if (isFloat(dtypeOf(result)))
          active.insert(result);
}

Cotangents pullBack(Builder &builder, mlir::ValueRange outputs, ArrayRef<Value> cotangents,
                    mlir::ValueRange variables) {
  Sweep sweep(builder, variables);
  for (auto [output, cotangent] : llvm::zip_equal(outputs, cotangents))
    sweep.add(output, cotangent);
  sweep.run();
  return sweep.cotangentsOf(variables);
}

} // namespace differentiation

void differentiate(mlir::func::FuncOp function, const Target &) {
  using namespace differentiation;
  if (function.isPrivate())
    return;
  mlir::SymbolTable functions(function->getParentOp());
  for (FuncOp callee : functionsFrom(function))
    expandAll(callee, functions);
  for (FuncOp callee : functionsFrom(function))
    removeMarkers(callee);
  eraseUncalledFunctions(function->getParentOfType<mlir::ModuleOp>());
}

} // namespace plait
