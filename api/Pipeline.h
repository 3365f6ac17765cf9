// The graph passes in order, as a list that a caller can edit:
//
//   CompileOptions options;
//   options.pipeline.insertAfter("recognize", {"my-pass", myPass}).drop("layout");
#pragma once

#include "passes/Passes.h"

#include "mlir/Pass/Pass.h"

namespace plait {

struct BuiltinPass {
  llvm::StringLiteral name;
  PassFunction *run;
};

/// Plait's own passes in order. Some appear more than once.
llvm::ArrayRef<BuiltinPass> builtinPasses();

/// What stands for the place before the first pass.
inline constexpr std::string_view kImportLabel = "import";

/// A pass, and its place in a pipeline.
struct Stage {
  /// `run` gets each function of the module, bodies before their callers. It may throw Error.
  Stage(const std::string &name, const std::function<PassFunction> &run);
  /// `create` makes a pass on modules or on functions.
  Stage(std::string name, const std::function<std::unique_ptr<mlir::Pass>()> &create);

  bool isCalled(std::string_view pass) const { return pass == name || pass == label; }

  std::string name;
  std::function<std::unique_ptr<mlir::Pass>(const Target &)> create;
  /// The IR is verified after every pass but these.
  bool isBuiltin = false;

  /// Set by the pipeline: the name, or `cse.2` for the second of several `cse`.
  std::string label;
  /// Set by the pipeline: 1 for its first pass.
  size_t number = 0;
};

/// A `pass` below is a label, or a name, which stands for every pass that has it. One that the
/// pipeline lacks throws Error.
class Pipeline {
public:
  /// Plait's own passes.
  Pipeline();

  Pipeline &insertBefore(std::string_view pass, const Stage &stage);
  Pipeline &insertAfter(std::string_view pass, const Stage &stage);
  Pipeline &replace(std::string_view pass, const Stage &stage);
  Pipeline &drop(std::string_view pass);

  llvm::ArrayRef<Stage> stages() const { return list; }
  /// The first such stage.
  const Stage &find(std::string_view pass) const;
  bool isStandard() const { return !isEdited; }

private:
  Pipeline &edit(std::string_view pass,
                 llvm::function_ref<std::vector<Stage>(const Stage &)> substitute);
  void relabel();

  std::vector<Stage> list;
  bool isEdited = false;
};

} // namespace plait
