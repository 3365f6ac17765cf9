// Checks a compiled program against the interpreter. If they differ, or the compiler fails or
// crashes, it finds the pass or kernel at fault and a few ops that show the fault:
//
//   Verdict verdict = verify(loadProgram("model.onnx"), inputs, Target::host(), {.folder =
//   "repro"}); std::cout << verdict.str();
#pragma once

#include "api/RunPasses.h"
#include "debug/Finding.h"
#include "runtime/Model.h"

namespace plait {

struct VerifyOptions {
  /// Its observers see the one compilation of the whole program, in a child process.
  CompileOptions compile = {};
  BackendFactory makeBackend = createBackend;
  int threads = defaultThreadCount();

  /// If there are any: outputs to compare with in place of the interpreter's.
  NamedTensors expected = {};
  /// The relative L2 error to allow. By default it follows from the program's own rounding.
  std::optional<double> tolerance = {};
  /// First looks for ops that make a NaN or an infinity.
  bool findNan = false;

  /// Where to write a reproducer. If it is empty, none is made.
  std::filesystem::path folder = {};
  /// The tool in the command that replays it.
  std::string tool = "plait";
};

struct Verdict : Finding {
  /// The command that replays the reproducer, or an empty string if there is none.
  std::string command = {};
  int64_t opCount = 0, reducedOpCount = 0;

  /// A report for a reader.
  std::string str() const;
};

/// Throws Error if the inputs do not suit the program, or this machine cannot run the target.
Verdict verify(const Program &program, const NamedTensors &inputs, const Target &target,
               const VerifyOptions &options = {});

} // namespace plait
