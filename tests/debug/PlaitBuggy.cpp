// The `plait` tool with the bug that the environment variable BUG names.
#include "codegen/cpu/CpuBackend.h"
#include "ir/Arena.h"
#include "passes/DeadCode.h"
#include "tools/cli/Cli.h"

#include <csignal>

namespace plait {
namespace {

using mlir::func::FuncOp;

/// Takes two scans of one value for the same, whatever their axes.
void cseWithoutAxes(FuncOp function, const Target &target) {
  eliminateCommonSubexpressions(function, target);
  llvm::DenseMap<Value, Value> scans;
  for (ScanOp scan : function.getOps<ScanOp>())
    if (auto [first, isNew] = scans.try_emplace(scan.getInput(), scan); !isNew)
      scan.replaceAllUsesWith(first->second);
  eraseDeadOps(function);
}

/// Fuses a square product into the kernel that transposes it, and loses the transposition.
void fuseThroughTransposes(FuncOp function, const Target &target) {
  fuse(function, target);
  function.walk([](PermuteOp permute) {
    if (permute.getInput().getDefiningOp<MulOp>() &&
        typeOf(permute) == typeOf(permute.getInput())) {
      permute.replaceAllUsesWith(Value(permute.getInput()));
      permute.erase();
    }
  });
}

template <typename Op> bool has(KernelOp kernel) { return !kernel.getOps<Op>().empty(); }

/// Emits the sum where a row's minimum is asked for. The IR stays as it was.
KernelCode emitWrongMinimum(ArrayRef<Kernel> kernels, const Target &target,
                            const CodeObserver &observer) {
  std::vector<Kernel> changed = kernels;
  std::vector<mlir::OwningOpRef<KernelOp>> copies;
  for (Kernel &kernel : changed) {
    kernel.op = *copies.emplace_back(kernel.op.clone());
    for (ReduceOp reduce : kernel.op.getOps<ReduceOp>())
      if (reduce.getCombiner() == Combiner::Min)
        reduce.setCombiner(Combiner::Add);
  }
  return emitCpuKernels(changed, target, observer);
}

KernelCode crashOnSine(ArrayRef<Kernel> kernels, const Target &target,
                       const CodeObserver &observer) {
  if (llvm::any_of(kernels, [](const Kernel &kernel) { return has<SinOp>(kernel.op); }))
    std::raise(SIGSEGV);
  return emitCpuKernels(kernels, target, observer);
}

void abortOnSine(FuncOp function, const Target &) {
  if (!function.getOps<SinOp>().empty()) {
    std::fputs("no sines, please\n", stderr);
    std::abort();
  }
}

void overlapResults(FuncOp function, const Target &target) {
  planMemory(function, target);
  for (KernelOp kernel : function.getOps<KernelOp>())
    kernel->setAttr(kOffsetsAttr,
                    ShapeAttr::get(kernel.getContext(), Shape(kernel.getNumResults(), 0)));
}

/// Rounds what a sine reads, and forgets its result.
struct NarrowSines : mlir::PassWrapper<NarrowSines, mlir::OperationPass<FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NarrowSines)

  void runOnOperation() override {
    for (SinOp sine : getOperation().getOps<SinOp>()) {
      mlir::OpBuilder builder(sine);
      sine->setOperand(0, CastOp::create(builder, sine.getLoc(), sine.getInput(), DType::F16));
    }
  }
};

CliHooks plant(std::string_view bug) {
  CliHooks hooks;
  Stage narrow("narrow", [] { return std::make_unique<NarrowSines>(); });
  narrow.isBuiltin = bug == "malformed-builtin";
  if (bug == "cse")
    hooks.pipeline.replace("cse", {"cse", cseWithoutAxes});
  else if (bug == "fusion")
    hooks.pipeline.replace("fuse", {"fuse", fuseThroughTransposes});
  else if (bug == "kernel")
    hooks.kernelBackend = emitWrongMinimum;
  else if (bug == "memory")
    hooks.pipeline.replace("plan-memory", {"plan-memory", overlapResults});
  else if (bug == "emitter-crash")
    hooks.kernelBackend = crashOnSine;
  else if (bug == "pass-crash")
    hooks.pipeline.insertBefore("layout", {"fussy", abortOnSine});
  else if (bug.starts_with("malformed"))
    hooks.pipeline.insertAfter("recognize", narrow);
  else if (bug == "no-fusion")
    hooks.pipeline.drop("fuse");
  return hooks;
}

} // namespace
} // namespace plait

int main(int argc, char **argv) {
  const char *bug = std::getenv("BUG");
  return plait::runCli(argc, argv, plait::plant(bug ? bug : ""));
}
