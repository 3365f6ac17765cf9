// Each pass has a PassManager of its own. MLIR is built without exceptions, so an observer could
// not throw from within its instrumentation.
#include "api/RunPasses.h"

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

} // namespace

void runStage(const Stage &stage, mlir::ModuleOp module, const Target &target, bool verify) {
  mlir::PassManager manager(module->getName(), mlir::PassManager::Nesting::Implicit);
  manager.enableVerifier(verify);
  manager.addPass(stage.create(target));
  throwOnFailure(module.getContext(), [&] { return manager.run(module); });
}

void runPasses(Program &program, const Target &target, const CompileOptions &options) {
  Snapshot snapshot{program, target, nullptr};
  notify(options, &Observer::start, snapshot);
  for (const Stage &stage : options.pipeline.stages()) {
    options.progress(stage.label);
    notify(options, &Observer::beforePass, stage, snapshot);
    runStage(stage, *program.module, target, !stage.isBuiltin || !options.observers.empty());
    snapshot.after = &stage;
    notify(options, &Observer::afterPass, snapshot);
  }
  throwOnFailure(program.context.get(), [&] { return mlir::verify(*program.module); });
}

} // namespace plait
