// The compiler as a library:
//
//   Executable executable = compile(loadProgram("model.onnx"), Target::host());
//
// Bad input throws Error.
#pragma once

#include "api/LoadOptions.h"
#include "api/RunPasses.h"
#include "codegen/Codegen.h"

namespace plait {

/// Whether the extension is one that `loadProgram` reads: `.onnx`, `.onnxtxt` or `.mlir`.
bool isModelSource(const std::filesystem::path &file);

Program loadProgram(const std::filesystem::path &file, const LoadOptions &options = {});

/// Applies the options to a program that was traced.
void specialize(Program &program, const LoadOptions &options);

Executable compile(Program program, const Target &target, const CompileOptions &options = {});

/// Runs a program without compiling it, slowly, as the reference interpreter defines its ops.
std::vector<Tensor> interpret(Program program, std::span<const Tensor> inputs);

} // namespace plait
