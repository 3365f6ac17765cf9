#pragma once

#include "ir/Control.h"
#include "passes/Passes.h"
#include "tests/support/Programs.h"
#include "tests/support/RandomGraph.h"

#include "mlir/IR/Verifier.h"

namespace plait::test {

/// Applies `passes` to `@main` and its bodies, verifying after each. Then interprets `@prepare`, if
/// any, and
/// `@main`.
inline std::vector<Tensor> runAfter(ArrayRef<PassFunction *> passes, const Target &target,
                                    Program &program, const std::vector<Tensor> &inputs) {
  for (PassFunction *pass : passes) {
    for (mlir::func::FuncOp function : functionsFrom(program.main()))
      pass(function, target);
    throwOnFailure(program.context.get(), [&] { return mlir::verify(*program.module); });
  }
  return interpretModule(*program.module, program.parameters, inputs);
}

/// Checks on random graphs that `passes` keep the results.
inline void expectSameResults(ArrayRef<PassFunction *> passes, const Target &target = {}) {
  for (uint64_t seed : seeds(300))
    ASSERT_TRUE(randomGraph(seed, {.precision = target.precision})
                    .check(std::bind_front(runAfter, passes, target)));
}

} // namespace plait::test
