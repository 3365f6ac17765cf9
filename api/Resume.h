// A dump records in attributes of its module how far it has come, for what target, and where its
// weights are. Compiling it goes on from there.
#pragma once

#include "api/Pipeline.h"
#include "ir/Program.h"

namespace plait {

/// The label of the last pass that has run.
inline constexpr llvm::StringLiteral kAfterAttr = "plait.after";
inline constexpr llvm::StringLiteral kTargetAttr = "plait.target";
/// A `.safetensors` file with the parameters. One of that name beside the text comes first.
inline constexpr llvm::StringLiteral kWeightsAttr = "plait.weights";

/// The parts of a target that a user has asked for.
struct TargetChoice {
  /// The other parts are those that `module` records, or else the defaults.
  Target resolve(mlir::ModuleOp module) const;
  Target resolve(const Program &program) const;

  std::optional<Device> device;
  std::optional<DType> precision;
  std::optional<Target> cpu;
  std::optional<int> computeCapability;
};

void recordProgress(mlir::ModuleOp module, std::string_view label, const Target &target);

/// The last stage that `module` has been through, or null. Throws Error if that is not in
/// `pipeline`, or was run for another target.
const Stage *lastStageOf(mlir::ModuleOp module, const Pipeline &pipeline, const Target &target);

bool isFused(mlir::ModuleOp module);

/// Throws Error unless the module is as code generation needs it, which Plait's own pipeline
/// ensures.
void checkLowered(mlir::ModuleOp module);

/// Where the weights of a module that was read from `file` are, or an empty path.
std::filesystem::path weightsFileOf(mlir::ModuleOp module, const std::filesystem::path &file);

} // namespace plait
