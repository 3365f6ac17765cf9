// What the parts of verification share.
#pragma once

#include "debug/Isolate.h"
#include "debug/Oracle.h"
#include "debug/Verify.h"

namespace plait {

/// A program with inputs. It is text, so that what is tried is just what a reproducer holds.
struct Trial {
  Program load() const;

  std::string text;
  Parameters parameters;
  std::vector<Tensor> inputs;
  std::string file = "the program"; ///< What it was read from, which a dump must spare.
};

/// What is the same for every trial.
struct Setup {
  Target target;
  VerifyOptions options;
};

enum class Reach : uint8_t { Passes, Everything };

/// The first thing that goes wrong with a trial. If `seconds` is not 0, so does taking longer.
Finding diagnose(const Trial &trial, const Setup &setup, Reach reach, unsigned seconds = 0);

/// The first kernel of a program that has been through the pipeline whose code disagrees with the
/// interpreter, given the operands that the interpreter has for it.
Finding checkKernels(const Program &lowered, std::span<const Tensor> inputs, const Setup &setup,
                     const Blame &blame);

/// Runs compiled code, and writes tied outputs over copies of their inputs if asked to.
std::vector<Tensor> runCompiled(const std::shared_ptr<const Model> &model,
                                std::vector<Tensor> inputs, int threads, bool inPlace);

/// The first ops that make a NaN or an infinity, at the target's precision.
Finding findNonFinite(const Trial &trial, const Setup &setup, const Blame &blame);

/// A trial with as few of the ops as it takes for `stillFails` to hold, as it does for `trial`.
Trial reduce(Trial trial, const std::function<bool(const Trial &)> &stillFails);

/// Appends an argument without elements whose sizes bind `symbols`, and returns an input for it.
Tensor bindByArgument(mlir::func::FuncOp function, const SymbolValues &symbols);

} // namespace plait
