// IR as text, with the names of ir/ValueNames.h.
#pragma once

#include "ir/ValueNames.h"

#include "mlir/IR/AsmState.h"

namespace plait {

/// Prints any of a module's ops. The module must not change meanwhile.
class Printer {
public:
  Printer(mlir::ModuleOp module, mlir::OpPrintingFlags flags);
  std::string print(mlir::Operation *op);

private:
  mlir::AsmState state;
  /// From MLIR's spelling of a use or a definition, such as `%7#1` or `%7:2`, to ours.
  llvm::StringMap<std::string> spellings;
};

/// A valid module, with a line for each op that ends with its location. A small change to the
/// module is a small change to the text.
std::string printText(mlir::ModuleOp module);

/// The offsets at which each value that `text` mentions starts and ends.
using TextRange = std::pair<size_t, size_t>;
std::vector<TextRange> findValues(llvm::StringRef text);

/// Values keep the names that the text gives them, and the module is located in the file `name`.
/// Malformed text throws an Error that shows the place.
mlir::OwningOpRef<mlir::ModuleOp> parseText(llvm::StringRef text, const std::string &name,
                                            mlir::MLIRContext *context);

} // namespace plait
