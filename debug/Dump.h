// Writes the IR as it goes through the passes, and the generated code:
//
//   options.observers.push_back(dumpTo({.folder = "dump"}));
#pragma once

#include "api/RunPasses.h"

namespace plait {

struct DumpOptions {
  /// Gets `00-import.mlir`, a file for each pass that changes the IR, and the weights. What an
  /// earlier run wrote there is removed.
  std::filesystem::path folder;
  /// If not empty: only the IR after this pass, whether or not it changes anything, and no code.
  std::string after = {};
  /// Writes what each pass changes, as a patch for the IR before it.
  bool asDiffs = false;
};

Observer dumpTo(const DumpOptions &options);

/// The text of a dump, which `loadProgram` reads and `compile` goes on from. `weights` is the name
/// of a file beside it.
std::string printDump(mlir::ModuleOp module, std::string_view label, const Target &target,
                      const std::optional<std::string> &weights);

} // namespace plait
