#include "api/Compile.h"

#include "api/Pipeline.h"
#include "ir/Control.h"
#include "ir/reference/Interpreter.h"
#include "runtime/Files.h"
#include "runtime/Model.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

namespace plait {
namespace {

namespace fs = std::filesystem;
using mlir::func::FuncOp;

/// Writes files into a directory, or nothing if there is none.
class Dumper {
public:
  explicit Dumper(const fs::path &directory) : directory(directory) {
    std::error_code error;
    if (enabled() && !fs::create_directories(directory, error) && error)
      throw Error("cannot create {}: {}", directory.string(), error.message());
  }

  bool enabled() const { return !directory.empty(); }

  void dump(mlir::ModuleOp module, std::string_view step) {
    if (!enabled())
      return;
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, mlir::OpPrintingFlags().enableDebugInfo());
    write(fmt::format("{:02}-{}.mlir", count++, step), text);
  }

  CodeObserver observer(const std::string &prefix) const {
    if (!enabled())
      return {};
    return
        [=, this](const std::string &name, std::string_view text) { write(prefix + name, text); };
  }

private:
  void write(const std::string &name, std::string_view text) const {
    writeAtomically(directory / name, [&](std::ostream &out) { out << text; });
  }

  fs::path directory;
  int count = 0;
};

void runPipeline(Program &program, const Target &target, const CompileOptions &options,
                 Dumper &dumper) {
  mlir::MLIRContext *context = program.context.get();
  dumper.dump(*program.module, "import");
  for (const Stage &stage : pipeline()) {
    options.progress(stage.name);
    mlir::PassManager manager(context);
    manager.enableVerifier(dumper.enabled());
    manager.addPass(createPass(stage, target));
    throwOnFailure(context, [&] { return manager.run(*program.module); });
    dumper.dump(*program.module, stage.name);
  }
  throwOnFailure(context, [&] { return mlir::verify(*program.module); });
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
  Dumper dumper(options.dumpDirectory);
  runPipeline(program, target, options, dumper);

  if (auto prepare = program.module->lookupSymbol<FuncOp>("prepare")) {
    options.progress("prepare weights");
    prepareWeights(prepare, program.parameters, dumper.observer("prepare-"));
  }
  keepOnlyParametersOf(program.main(), program.parameters);

  options.progress("generate code");
  Executable executable = emitExecutable(program.main(), program.parameters, target,
                                         dumper.observer(""), options.backend);
  executable.opCount = opCount;
  return executable;
}

std::vector<Tensor> interpret(Program program, std::span<const Tensor> inputs) {
  differentiate(program.main(), {});
  return interpret(program.main(), program.parameters, inputs);
}

} // namespace plait
