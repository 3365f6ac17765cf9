#include "api/Compile.h"

#include "ir/Control.h"
#include "ir/reference/Interpreter.h"
#include "runtime/Model.h"

namespace plait {
namespace {

using mlir::func::FuncOp;

/// Hands generated code to the observers, under names that begin with `prefix`.
CodeObserver observeCode(const CompileOptions &options, const std::string &prefix) {
  if (llvm::none_of(options.observers, [](const Observer &each) { return bool(each.code); }))
    return {};
  return [&options, prefix](const std::string &name, std::string_view text) {
    for (const Observer &observer : options.observers)
      if (observer.code)
        observer.code(prefix + name, text);
  };
}

/// Runs `@prepare` on this machine, and makes its results parameters.
void prepareWeights(FuncOp prepare, Parameters &parameters, const CodeObserver &observer) {
  Context context(
      std::make_shared<const Model>(emitExecutable(prepare, parameters, Target::host(), observer)));
  for (auto [name, weight] : llvm::zip_equal(outputNames(prepare), context.run({})))
    parameters.insert_or_assign(name, weight);
}

void keepOnlyParametersOf(FuncOp function, Parameters &parameters) {
  Parameters used;
  for (FuncOp each : functionsFrom(function))
    each.walk([&](ParameterOp op) { used.insert(parameters.extract(op.getKey().str())); });
  parameters = std::move(used);
}

} // namespace

Executable compile(Program program, const Target &target, const CompileOptions &options) {
  int64_t opCount = 0;
  for (FuncOp function : functionsFrom(program.main())) {
    if (!function.getOps<KernelOp>().empty())
      throw Error(
          "the program is already fused into kernels; compile the IR from before that pass");
    opCount += std::ssize(function.front().getOperations()) - 1;
  }
  runPasses(program, target, options);

  if (auto prepare = program.module->lookupSymbol<FuncOp>("prepare")) {
    options.progress("prepare weights");
    prepareWeights(prepare, program.parameters, observeCode(options, "prepare-"));
  }
  keepOnlyParametersOf(program.main(), program.parameters);

  options.progress("generate code");
  Executable executable = emitExecutable(program.main(), program.parameters, target,
                                         observeCode(options, ""), options.backend);
  executable.opCount = opCount;
  return executable;
}

std::vector<Tensor> interpret(Program program, std::span<const Tensor> inputs) {
  differentiate(program.main(), {});
  return interpret(program.main(), program.parameters, inputs);
}

} // namespace plait
