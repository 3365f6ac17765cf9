#pragma once

#include "support/SourceWeights.h"
#include "support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

#include <filesystem>
#include <map>

namespace plait {

/// The elements of `plait.parameter` ops, by key.
using Parameters = std::map<std::string, Tensor, std::less<>>;

/// The argument and result attribute that holds the name of a model's input or output.
inline constexpr llvm::StringLiteral kNameAttr = "plait.name";

/// On an argument of `@main`: the number of a result of the same type that may share its memory.
inline constexpr llvm::StringLiteral kTiedAttr = "plait.tied";

/// A model: a module whose function `@main` is the graph, and the weights that it names. Each size
/// of an argument of `@main` is a constant or a symbol. ir/LateSizes.h has the only other symbols.
/// The module's other functions are the bodies of control flow.
struct Program {
  /// A program with an empty module, in a context of its own.
  Program();
  // These are out of line, so that the users of libplait need none of MLIR's symbols.
  Program(Program &&other) noexcept;
  Program &operator=(Program &&other) noexcept;
  ~Program();

  /// Reads IR text. Throws Error if it is malformed.
  static Program parse(const std::filesystem::path &file);
  /// The same for text in memory, which messages call `name`.
  static Program parse(const std::string &text, const std::string &name);

  /// The IR text, which does not hold the parameters' elements.
  std::string str(bool withLocations = false) const;

  mlir::func::FuncOp main() const;

  std::unique_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Parameters parameters;
  /// What users may replace after compiling. Other parameters are part of the code.
  SourceWeights sources;
};

/// The names in a function's signature. Unnamed ones are `input0`, `output0` and so on.
std::vector<std::string> inputNames(mlir::func::FuncOp function);
std::vector<std::string> outputNames(mlir::func::FuncOp function);

/// Whether the name in a location is a line of Python, such as `train.py:12`, rather than a node.
bool isSourceLine(llvm::StringRef name);

/// A location as users know it: a node's name, or a file and line.
std::string describe(mlir::Location loc);

/// Runs `action`. If it fails, throws an Error with the diagnostics that it emitted.
void throwOnFailure(mlir::MLIRContext *context, llvm::function_ref<mlir::LogicalResult()> action);

} // namespace plait
