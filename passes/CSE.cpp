#include "ir/Dialect.h"
#include "passes/DeadCode.h"
#include "passes/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace plait {

// An op's attributes are all required and are uniqued by their bits, so MLIR's notion of equal ops
// is the right one. It leaves ops that have effects, and ops that only dead ops use.
void eliminateCommonSubexpressions(mlir::func::FuncOp function, const Target &) {
  mlir::IRRewriter rewriter(function.getContext());
  mlir::DominanceInfo dominance;
  mlir::eliminateCommonSubExpressions(rewriter, dominance, function);

  llvm::DenseSet<mlir::DictionaryAttr> required;
  for (RequireOp op : llvm::make_early_inc_range(function.getOps<RequireOp>()))
    if (!required.insert(op->getAttrDictionary()).second)
      op.erase();
  eraseDeadOps(function);
}

} // namespace plait
