#include "api/Pipeline.h"

#include "ir/Control.h"
#include "support/Error.h"

namespace plait {
namespace {

using mlir::func::FuncOp;

constexpr Stage kPipeline[] = {
    {"differentiate", differentiate},
    {"infer-types", inferTypes},
    {"simplify-control", simplifyControl},
    {"simplify", simplify},
    {"cse", eliminateCommonSubexpressions}, // Patterns need a shared value to be one node.
    {"recognize", recognizeComposites},
    {"lower-precision", lowerPrecision},
    {"simplify-control", simplifyControl}, // For what has been folded since.
    {"decompose", decompose},
    {"layout", propagateLayout},
    {"simplify", simplify},
    {"split-reductions", splitReductions},
    {"pack", packOperands}, // After layout, which decides what is already contiguous.
    {"cse", eliminateCommonSubexpressions},
    {"hoist-weights", hoistWeights},
    {"fuse", fuse},
    {"in-place", updateInPlace},
    {"plan-memory", planMemory}, // After fusion, which changes lifetimes.
};

class StagePass : public mlir::PassWrapper<StagePass, mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StagePass)

  StagePass(const Stage &stage, const Target &target) : stage(stage), target(target) {}

  llvm::StringRef getName() const override { return stage.name; }
  llvm::StringRef getArgument() const override { return stage.name; }

  void runOnOperation() override {
    try {
      for (FuncOp root : llvm::filter_to_vector(getOperation().getOps<FuncOp>(),
                                                [](FuncOp each) { return each.isPublic(); }))
        for (FuncOp function : functionsFrom(root))
          stage.run(function, root.getName() == "prepare" ? target.cpuAlone() : target);
    } catch (const Error &error) {
      mlir::emitError(mlir::UnknownLoc::get(&getContext()), error.what()); // It says where.
      signalPassFailure();
    }
  }

private:
  const Stage &stage;
  const Target &target;
};

} // namespace

llvm::ArrayRef<Stage> pipeline() { return kPipeline; }

std::unique_ptr<mlir::Pass> createPass(const Stage &stage, const Target &target) {
  return std::make_unique<StagePass>(stage, target);
}

} // namespace plait
