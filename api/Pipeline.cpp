#include "api/Pipeline.h"

#include "ir/Control.h"
#include "support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/ranges.h>

namespace plait {
namespace {

using mlir::func::FuncOp;

constexpr BuiltinPass kPipeline[] = {
    {"differentiate", differentiate},
    {"infer-types", inferTypes},
    {"simplify-control", simplifyControl},
    {"simplify", simplify},
    {"cse", eliminateCommonSubexpressions}, // Patterns need a shared value to be one node.
    {"recognize", recognizeComposites},
    {"use-integers", useIntegers},
    {"lower-precision", lowerPrecision},
    {"simplify-control", simplifyControl}, // For what has been folded since.
    {"decompose", decompose},
    {"layout", propagateLayout},
    {"simplify", simplify},
    {"split-reductions", splitReductions},
    {"pack", packOperands}, // After layout, which decides what is already contiguous.
    {"cse", eliminateCommonSubexpressions},
    {"hoist-weights", hoistWeights},
    {"fuse", fuse},
    {"in-place", updateInPlace},
    {"plan-memory", planMemory}, // After fusion, which changes lifetimes.
};

/// Runs a function on each function of a module, and turns its Errors into diagnostics.
class FunctionPass : public mlir::PassWrapper<FunctionPass, mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FunctionPass)

  FunctionPass(std::string name, std::function<PassFunction> run, const Target &target)
      : name(std::move(name)), run(std::move(run)), target(target) {}

  llvm::StringRef getName() const override { return name; }
  llvm::StringRef getArgument() const override { return name; }

  void runOnOperation() override {
    try {
      for (FuncOp root : llvm::filter_to_vector(getOperation().getOps<FuncOp>(),
                                                [](FuncOp each) { return each.isPublic(); }))
        for (FuncOp function : functionsFrom(root))
          run(function, root.getName() == "prepare" ? target.cpuAlone() : target);
    } catch (const Error &error) {
      mlir::emitError(mlir::UnknownLoc::get(&getContext()), error.what()); // It says where.
      signalPassFailure();
    }
  }

private:
  std::string name;
  std::function<PassFunction> run;
  Target target;
};

bool isPassName(std::string_view name) {
  auto isAllowed = [](char c) { return llvm::isAlnum(c) || c == '-' || c == '_'; };
  return !name.empty() && llvm::isAlpha(name[0]) && llvm::all_of(name, isAllowed) &&
         name != kImportLabel;
}

} // namespace

llvm::ArrayRef<BuiltinPass> builtinPasses() { return kPipeline; }

Stage::Stage(const std::string &name, const std::function<PassFunction> &run)
    : name(name), create([=](const Target &target) {
        return std::make_unique<FunctionPass>(name, run, target);
      }) {}

Stage::Stage(std::string name, const std::function<std::unique_ptr<mlir::Pass>()> &create)
    : name(std::move(name)), create([=](const Target &) { return create(); }) {}

Pipeline::Pipeline() {
  for (const BuiltinPass &pass : kPipeline)
    list.emplace_back(pass.name.str(), pass.run).isBuiltin = true;
  relabel();
}

Pipeline &Pipeline::insertBefore(std::string_view pass, const Stage &stage) {
  return edit(pass, [&](const Stage &old) { return std::vector{stage, old}; });
}

Pipeline &Pipeline::insertAfter(std::string_view pass, const Stage &stage) {
  return edit(pass, [&](const Stage &old) { return std::vector{old, stage}; });
}

Pipeline &Pipeline::replace(std::string_view pass, const Stage &stage) {
  return edit(pass, [&](const Stage &) { return std::vector{stage}; });
}

Pipeline &Pipeline::drop(std::string_view pass) {
  return edit(pass, [](const Stage &) { return std::vector<Stage>(); });
}

const Stage &Pipeline::find(std::string_view pass) const {
  auto found = llvm::find_if(list, [&](const Stage &stage) { return stage.isCalled(pass); });
  if (found == list.end())
    throw Error("the pipeline has no pass '{}'; it has {}", pass,
                fmt::join(llvm::map_range(list, std::mem_fn(&Stage::label)), ", "));
  return *found;
}

Pipeline &Pipeline::edit(std::string_view pass,
                         llvm::function_ref<std::vector<Stage>(const Stage &)> substitute) {
  find(pass);
  std::vector<Stage> edited;
  for (const Stage &stage : list)
    llvm::append_range(edited, stage.isCalled(pass) ? substitute(stage) : std::vector{stage});
  for (const Stage &stage : edited)
    if (!isPassName(stage.name)) // It becomes an option, and part of a file's name.
      throw Error("'{}' cannot name a pass: use letters, digits, '-' and '_'", stage.name);
  list = std::move(edited);
  isEdited = true;
  relabel();
  return *this;
}

void Pipeline::relabel() {
  llvm::StringMap<int> seen;
  for (auto [position, stage] : llvm::enumerate(list)) {
    bool repeats = std::ranges::count(list, stage.name, &Stage::name) > 1;
    stage.label = repeats ? fmt::format("{}.{}", stage.name, ++seen[stage.name]) : stage.name;
    stage.number = position + 1;
  }
}

} // namespace plait
