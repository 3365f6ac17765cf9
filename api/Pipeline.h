#pragma once

#include "passes/Passes.h"

#include "mlir/Pass/Pass.h"

namespace plait {

struct Stage {
  llvm::StringLiteral name;
  PassFunction *run;
};

/// The graph passes in order. Some appear more than once.
llvm::ArrayRef<Stage> pipeline();

/// An MLIR pass that runs `stage` on each function of a module, and turns Errors into diagnostics.
/// `target` must outlive it.
std::unique_ptr<mlir::Pass> createPass(const Stage &stage, const Target &target);

} // namespace plait
