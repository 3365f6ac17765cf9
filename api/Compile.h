// The compiler as a library:
//
//   Executable executable = compile(loadProgram("model.onnx"), Target::host());
//
// Bad input throws Error.
#pragma once

#include "api/LoadOptions.h"
#include "codegen/Codegen.h"

namespace plait {

/// Whether the extension is one that `loadProgram` reads: `.onnx`, `.onnxtxt` or `.mlir`.
bool isModelSource(const std::filesystem::path &file);

Program loadProgram(const std::filesystem::path &file, const LoadOptions &options = {});

/// Applies the options to a program that was traced.
void specialize(Program &program, const LoadOptions &options);

struct CompileOptions {
  /// If not empty: where to write the IR before and after each pass, and the generated code.
  std::filesystem::path dumpDirectory;
  /// Told the name of each step as it starts.
  std::function<void(std::string_view step)> progress = [](std::string_view) {};
  /// If it is given, generates the kernels of `@main` in place of the target's own back end.
  KernelBackend backend;
};

Executable compile(Program program, const Target &target, const CompileOptions &options = {});

/// Runs a program without compiling it, slowly, as the reference interpreter defines its ops.
std::vector<Tensor> interpret(Program program, std::span<const Tensor> inputs);

} // namespace plait
