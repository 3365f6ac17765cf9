// MLIR's driver, with Plait's diagnostics. A dump also keeps its names, its weights and its place
// in the pipeline.
#include "tools/cli/Opt.h"

#include "api/Resume.h"
#include "api/RunPasses.h"
#include "ir/Excerpt.h"
#include "ir/Text.h"
#include "runtime/Files.h"
#include "support/Error.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MemoryBuffer.h"

#include <iostream>

namespace plait {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;

void report(const std::exception &error) {
  printHighlighted(stderr, fmt::format("plait-opt: error: {}", error.what()));
}

class ModulePass : public mlir::PassWrapper<ModulePass, mlir::OperationPass<mlir::ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ModulePass)

  ModulePass(std::string name, std::function<void(mlir::ModuleOp)> run)
      : name(std::move(name)), run(std::move(run)) {}

  llvm::StringRef getName() const override { return name; }
  llvm::StringRef getArgument() const override { return name; }

  void runOnOperation() override {
    try {
      run(getOperation());
    } catch (const Error &error) {
      if (mlir::MlirOptMainConfig::createFromCLOptions().shouldVerifyDiagnostics())
        mlir::emitError(mlir::UnknownLoc::get(&getContext()), error.what());
      else
        report(error);
      signalPassFailure();
    }
  }

private:
  std::string name;
  std::function<void(mlir::ModuleOp)> run;
};

class Driver {
public:
  explicit Driver(const Pipeline &pipeline) : pipeline(pipeline) {
    registry.insert<PlaitDialect, mlir::func::FuncDialect>();
    llvm::StringSet<> registered;
    for (const Stage &stage : pipeline.stages())
      if (registered.insert(stage.name).second)
        mlir::registerPassPipeline(
            stage.name, "A pass of Plait's pipeline",
            [&](mlir::OpPassManager &manager, llvm::StringRef, auto) {
              manager.addPass(std::make_unique<ModulePass>(
                  stage.name, [&](mlir::ModuleOp module) { apply(stage, module); }));
              return mlir::success();
            },
            [](auto) {});
  }

  bool run(int argc, char **argv) {
    std::tie(input, output) = mlir::registerAndParseCLIOptions(argc, argv, "plait-opt", registry);
    auto config = mlir::MlirOptMainConfig::createFromCLOptions();
    if (config.shouldShowDialects() || config.shouldListPasses())
      return succeeded(mlir::MlirOptMain(argc, argv, input, output, registry));
    std::string complaint, printed, dump;
    std::unique_ptr<llvm::MemoryBuffer> buffer = mlir::openInputFile(input, &complaint);
    if (!buffer)
      throw Error("{}", complaint);
    if (std::optional<std::string> text = readDump(*buffer, config)) {
      buffer = llvm::MemoryBuffer::getMemBufferCopy(*text, input);
      config.setPassPipelineSetupFn([&dump, given = config](mlir::PassManager &manager) {
        mlir::LogicalResult result = given.setupPassPipeline(manager);
        manager.addPass(std::make_unique<ModulePass>(
            "print-dump", [&](mlir::ModuleOp module) { dump = printText(module); }));
        return result;
      });
    }
    llvm::raw_string_ostream stream(printed);
    bool isDone = succeeded(mlir::MlirOptMain(stream, std::move(buffer), registry, config));
    const std::string &text = dump.empty() || config.shouldEmitBytecode() ? printed : dump;
    if (output == "-")
      std::cout << text << std::flush;
    else if (isDone)
      writeAtomically(output, [&](std::ostream &out) { out << text; });
    return isDone && std::cout;
  }

private:
  Target targetOf(mlir::ModuleOp module) const {
    TargetChoice choice;
    if (device.getNumOccurrences() > 0)
      choice.device = device;
    if (precision.getNumOccurrences() > 0)
      choice.precision = precision;
    if (!cpu.empty() || !module->hasAttr(kTargetAttr))
      choice.cpu = cpu.empty() ? Target::cpu(Isa::Avx2) : Target::cpu(cpu.getValue());
    return choice.resolve(module);
  }

  /// A dump moves on if `stage` is its next. Other passes are extras, which resuming runs again.
  void apply(const Stage &stage, mlir::ModuleOp module) const {
    Target target = targetOf(module);
    bool isDump = module->hasAttr(kAfterAttr);
    const Stage *last = isDump ? lastStageOf(module, pipeline, target) : nullptr;
    runStage(stage, module, target);
    ArrayRef<Stage> left = pipeline.stages().drop_front(last ? last->number : 0);
    if (!left.empty() && left.front().name == stage.name)
      last = &left.front();
    if (isDump)
      recordProgress(module, last ? last->label : kImportLabel, target);
  }

  /// Throws Error if the input is malformed. If it is a dump, gives text for MLIR's parser that has
  /// the names of values in their locations, and names the weights as the output must.
  std::optional<std::string> readDump(const llvm::MemoryBuffer &buffer,
                                      const mlir::MlirOptMainConfig &config) const {
    if (!config.inputSplitMarker().empty() || config.shouldVerifyDiagnostics() ||
        !config.shouldVerifyOnParsing() || mlir::isBytecode(buffer))
      return std::nullopt;
    Program program;
    program.context->allowUnregisteredDialects(config.shouldAllowUnregisteredDialects());
    program.module = parseText(buffer.getBuffer(), input, program.context.get());
    mlir::ModuleOp module = *program.module;
    fs::path weights = weightsFileOf(module, input);
    if (weights.empty() && !module->hasAttr(kAfterAttr))
      return std::nullopt;
    if (!weights.empty() && input != "-")
      module->setAttr(kWeightsAttr,
                      mlir::StringAttr::get(module.getContext(), fs::absolute(weights).string()));
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, mlir::OpPrintingFlags().enableDebugInfo());
    return text;
  }

  const Pipeline &pipeline;
  mlir::DialectRegistry registry;
  std::string input, output;

  cl::opt<Device> device{"target", cl::desc("The device (default: a dump's own, or cpu)"),
                         cl::values(clEnumValN(Device::Cpu, "cpu", "A CPU"),
                                    clEnumValN(Device::Cuda, "cuda", "A GPU, by default sm_80"))};
  cl::opt<std::string> cpu{"cpu", cl::desc("The CPU (default: a dump's own, or x86-64-v3)")};
  cl::opt<DType> precision{
      "precision", cl::desc("The precision of contractions (default: a dump's own, or f32)"),
      cl::values(clEnumValN(DType::F32, "f32", ""), clEnumValN(DType::F16, "f16", ""),
                 clEnumValN(DType::BF16, "bf16", ""))};
};

} // namespace

int runOpt(int argc, char **argv, const Pipeline &pipeline) {
  try {
    return Driver(pipeline).run(argc, argv) ? 0 : 1;
  } catch (const std::exception &error) {
    report(error);
    return 1;
  }
}

} // namespace plait
