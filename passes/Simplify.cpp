// Applies the rules in the other Simplify files until none applies.
#include "passes/Simplify.h"

#include "ir/Program.h"
#include "passes/Passes.h"
#include "support/Error.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <exception>

namespace plait {
namespace simplification {

SmallVector<Value> Rules::apply(Operation *op, Builder &builder) const {
  for (const auto &rule : rules)
    if (SmallVector<Value> replacements = rule(op, builder); !replacements.empty())
      return replacements;
  return {};
}

ConstantOp scalarOf(Value value) {
  if (auto broadcast = value.getDefiningOp<BroadcastOp>())
    value = broadcast.getInput();
  return shapeOf(value).empty() ? value.getDefiningOp<ConstantOp>() : nullptr;
}

Value createBroadcast(Builder &builder, Value input, const Shape &shape) {
  return shapeOf(input) == shape ? input : BroadcastOp::create(builder, input, shape);
}

Value createReshape(Builder &builder, Value input, const Shape &shape) {
  // Given the type, a reshape that can never succeed is left for the verifier to report.
  TensorType type = typeOf(input).withShape(shape);
  return input.getType() == type ? input : ReshapeOp::create(builder, type, input, shape);
}

Value cloneWith(Builder &builder, Operation *op, mlir::ValueRange operands, const Shape &shape) {
  Operation *copy = op->clone();
  copy->setOperands(operands);
  Value result = copy->getResult(0);
  result.setType(typeOf(result).withShape(shape));
  builder.insert(copy);
  return result;
}

namespace {

class ApplyRules : public mlir::RewritePattern {
public:
  /// No exception may pass through MLIR, so the first one stops rewriting and is left in `error`.
  ApplyRules(mlir::MLIRContext *context, std::exception_ptr &error)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context), error(error) {
    addFoldingRules(rules);
    addMovementRules(rules);
    addPointwiseRules(rules);
    addSliceRules(rules);
  }

  mlir::LogicalResult matchAndRewrite(Operation *op,
                                      mlir::PatternRewriter &rewriter) const override {
    if (error || op->getNumResults() == 0)
      return mlir::failure();
    Builder builder(op->getLoc(), rewriter);
    SmallVector<Value> replacements;
    try {
      replacements = rules.apply(op, builder);
    } catch (...) {
      error = std::current_exception();
    }
    if (replacements.empty())
      return mlir::failure();
    Operation *producer = op->getNumOperands() == 1 ? op->getOperand(0).getDefiningOp() : nullptr;
    rewriter.replaceOp(op, replacements);
    // Until it is gone, a dead producer counts as a user, which stops a slice from moving on.
    if (producer && mlir::isOpTriviallyDead(producer))
      rewriter.eraseOp(producer);
    return mlir::success();
  }

private:
  Rules rules;
  std::exception_ptr &error;
};

void settleRequirements(mlir::func::FuncOp function) {
  function.walk([](RequireOp op) {
    if (provablyAtMost(0, op.getCondition()))
      op.erase();
  });
  if (function.isPrivate()) // A body may never run.
    return;
  for (RequireOp op : function.getOps<RequireOp>())
    if (provablyLess(op.getCondition(), 0))
      throw Error("{}: {}", describe(op.getLoc()), op.getMessage().str());
}

} // namespace
} // namespace simplification

void simplify(mlir::func::FuncOp function, const Target &) {
  simplification::settleRequirements(function);

  std::exception_ptr error;
  mlir::RewritePatternSet patterns(function.getContext());
  patterns.add<simplification::ApplyRules>(function.getContext(), error);
  // From the results up, a slice merges with the next one that it meets, so no op is passed twice.
  mlir::GreedyRewriteConfig config;
  config.setUseTopDownTraversal(false)
      .setRegionSimplificationLevel(mlir::GreedySimplifyRegionLevel::Disabled)
      .enableFolding(false)
      .enableConstantCSE(false);
  // The graph is right after every step, whether or not the driver reaches a fixed point.
  (void)mlir::applyPatternsGreedily(function, std::move(patterns), config);
  if (error)
    std::rethrow_exception(error);
}

} // namespace plait
