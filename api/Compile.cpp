#include "api/Compile.h"

#include "api/Emit.h"
#include "ir/Control.h"
#include "ir/reference/Interpreter.h"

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

} // namespace

Executable compile(Program program, const Target &target, const CompileOptions &options) {
  if (!target.otherIsas.empty())
    return compileAlternatives(std::move(program), target, options);
  int64_t opCount = 0;
  for (FuncOp function : functionsFrom(program.main()))
    opCount += std::ssize(function.front().getOperations()) - 1;
  runPasses(program, target, options);
  Executable executable = emitProgram(std::move(program), target, options, observeCode(options, ""),
                                      observeCode(options, "prepare-"));
  executable.opCount = opCount;
  return executable;
}

std::vector<Tensor> interpret(Program program, std::span<const Tensor> inputs) {
  differentiate(program.main(), {});
  return interpretModule(*program.module, program.parameters, inputs);
}

} // namespace plait
