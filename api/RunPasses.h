// Runs a pipeline, and lets callers watch.
#pragma once

#include "api/Pipeline.h"
#include "codegen/Backend.h"
#include "ir/Program.h"

namespace plait {

/// A program on its way through the pipeline. It is valid IR.
struct Snapshot {
  const Program &program;
  const Target &target;
  /// The last pass that it has been through, if any.
  const Stage *after;
  ArrayRef<Stage> left; ///< The passes to come.

  std::string_view label() const { return after ? after->label : kImportLabel; }
};

/// Any of these may be empty, and may throw to end the compilation.
struct Observer {
  /// The program as it comes, before any of the passes that are left.
  std::function<void(const Snapshot &)> start;
  std::function<void(const Stage &, const Snapshot &)> beforePass;
  std::function<void(const Snapshot &)> afterPass;
  /// The names of the code that prepares weights begin with `prepare-`.
  CodeObserver code;
};

/// The steps between passes, as `CompileOptions::progress` is told of them.
inline constexpr std::string_view kObserveStep = "dump", kVerifyStep = "check the IR";

struct CompileOptions {
  Pipeline pipeline;
  std::vector<Observer> observers;
  /// Told the name of each step as it starts.
  std::function<void(std::string_view step)> progress = [](std::string_view) {};
  /// If it is given, generates the kernels of `@main` in place of the target's own back end.
  KernelBackend backend;
  /// If false, the result is code alone. runtime/Weights.h gives it weights.
  bool withWeights = true;
};

/// The first half of `compile`. A dump goes on from where it was made. If a pass leaves malformed
/// IR, the Error names it.
void runPasses(Program &program, const Target &target, const CompileOptions &options = {});

/// Runs one pass, and verifies its result if asked to.
void runStage(const Stage &stage, mlir::ModuleOp module, const Target &target, bool verify = true);

} // namespace plait
