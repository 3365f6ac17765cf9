// Each pass has a PassManager of its own. MLIR is built without exceptions, so an observer could
// not throw from within its instrumentation.
#include "api/RunPasses.h"

#include "api/Resume.h"
#include "ir/Malformed.h"
#include "ir/ValueNames.h"
#include "support/Error.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

namespace plait {
namespace {

void notify(const CompileOptions &options, auto Observer::*event, const auto &...arguments) {
  for (const Observer &observer : options.observers)
    if (observer.*event)
      (observer.*event)(arguments...);
}

/// Also takes away what a dump has recorded.
const Stage *resume(mlir::ModuleOp module, const Pipeline &pipeline, const Target &target) {
  const Stage *last = lastStageOf(module, pipeline, target);
  for (llvm::StringRef name : {kAfterAttr, kTargetAttr, kWeightsAttr})
    module->removeAttr(name);
  // An edit of the text may have outdated the plan, and nothing else would show it.
  return last && last->name == "plan-memory" && last->number > 1 ? std::prev(last) : last;
}

void runStages(Snapshot snapshot, const CompileOptions &options) {
  mlir::ModuleOp module = *snapshot.program.module;
  bool isObserved = !options.observers.empty();
  while (!snapshot.left.empty()) {
    const Stage &stage = snapshot.left.front();
    notify(options, &Observer::beforePass, stage, snapshot);
    options.progress(stage.label);
    runStage(stage, module, snapshot.target, isObserved || !stage.isBuiltin);
    snapshot.after = &stage;
    snapshot.left = snapshot.left.drop_front();
    if (isObserved)
      options.progress(kObserveStep);
    notify(options, &Observer::afterPass, snapshot);
  }
  options.progress(kVerifyStep);
  throwOnFailure(module.getContext(), [&] { return mlir::verify(module); });
}

} // namespace

void runStage(const Stage &stage, mlir::ModuleOp module, const Target &target, bool verify) {
  mlir::PassManager manager(module->getName(), mlir::PassManager::Nesting::Implicit);
  manager.enableVerifier(false);
  manager.addPass(stage.create(target));
  try {
    throwOnFailure(module.getContext(), [&] { return manager.run(module); });
  } catch (const Error &error) {
    if (stage.isBuiltin) // It has refused the model, in the user's terms.
      throw;
    throw Error("the pass '{}' failed{}{}", stage.label, *error.what() ? ": " : "", error.what());
  }
  if (std::optional<Flaw> flaw = verify ? findFlaw(module) : std::nullopt)
    throw Error("the pass '{}' made malformed IR: {}", stage.label, showInModule(*flaw, module));
}

void runPasses(Program &program, const Target &target, const CompileOptions &options) {
  const Stage *last = resume(*program.module, options.pipeline, target);
  ArrayRef<Stage> stages = options.pipeline.stages().drop_front(last ? last->number : 0);
  // Replaying the passes to find the one at fault costs less than verifying after each.
  mlir::OwningOpRef<mlir::ModuleOp> original;
  if (options.observers.empty()) {
    original = program.module->clone();
  } else {
    options.progress(kObserveStep);
    pinValueNames(*program.module);
  }
  Snapshot snapshot{program, target, last, stages};
  notify(options, &Observer::start, snapshot);
  try {
    runStages(snapshot, options);
  } catch (const Error &) {
    if (original)
      for (const Stage &stage : stages)
        runStage(stage, *original, target);
    throw;
  }
  if (last || !options.pipeline.isStandard())
    checkLowered(*program.module);
}

} // namespace plait
