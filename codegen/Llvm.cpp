#include "codegen/Llvm.h"

#include "llvm/CodeGen/Passes.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Pass.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <mutex>

namespace plait {
namespace {

// The emitters have already vectorized, tiled and unrolled, which leaves tidying up.
constexpr llvm::StringLiteral kPasses =
    "always-inline,globaldce,"
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,adce,simplifycfg)";
// A GPU has vectors only in memory. Those that stay in a loop cost it a move for each lane.
constexpr llvm::StringLiteral kGpuPasses = "function(scalarizer,instsimplify,adce)";

void initializeTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
}

/// A machine in LLVM's terms.
struct MachineName {
  std::string triple, processor, features;
};

MachineName nameMachine(const Target &target, Device device) {
  if (device == Device::Cuda)
    return {"nvptx64-nvidia-cuda", target.describe(), "+ptx80"};
  if (target.isa == Isa::Neon)
    return {"aarch64-unknown-linux-gnu", "generic", "+neon"};
  bool isWide = infoOf(target.isa).vectorBytes == 64;
  std::string vnni = isWide ? ",+avx512vnni" : ",+avxvnni";
  return {"x86_64-unknown-linux-gnu", isWide ? "x86-64-v4" : "x86-64-v3",
          "+prfchw" + (infoOf(target.isa).hasByteDot ? vnni : "")};
}

std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target, Device device) {
  initializeTargets();
  MachineName name = nameMachine(target, device);
  llvm::Triple triple(name.triple);
  std::string error;
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict; // The evaluator decides what is fused.
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, name.processor, name.features, options, llvm::Reloc::PIC_));
}

void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kPasses));
  if (machine.getTargetTriple().isNVPTX())
    llvm::cantFail(builder.parsePassPipeline(passes, kGpuPasses));
  passes.run(module, modules);
}

/// AArch64's scheduler moves loads together to pair them, and x86's combiner turns chains of
/// integer sums into trees. Both spill the sums of a register tile, where the emitters' own order
/// fits in the registers. LLVM's switches for them would act on every target.
class CodePasses : public llvm::legacy::PassManager {
public:
  explicit CodePasses(const llvm::Triple &triple)
      : unwanted(triple.isAArch64() ? &llvm::MachineSchedulerID : &llvm::MachineCombinerID) {}

  void add(llvm::Pass *pass) override {
    if (pass->getPassID() == unwanted)
      delete pass;
    else
      PassManager::add(pass);
  }

private:
  llvm::AnalysisID unwanted;
};

std::string emit(llvm::Module &module, llvm::TargetMachine &machine, llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  CodePasses passes(machine.getTargetTriple());
  machine.addPassesToEmitFile(passes, stream, nullptr, type);
  passes.run(module);
  return std::string(bytes);
}

} // namespace

Unit::Unit(const std::string &name, const Target &target, Device device)
    : device(device), machine(createMachine(target, device)),
      contents(std::make_unique<llvm::Module>(name, owner)),
      tuning(target.isNative ? llvm::sys::getHostCPUName() : "generic") {
  contents->setTargetTriple(machine->getTargetTriple());
  contents->setDataLayout(machine->createDataLayout());
}

Unit::~Unit() = default;

std::string Unit::compile(const CodeObserver &observer) {
  bool isGpu = device == Device::Cuda;
  for (llvm::Function &function : *contents)
    if (!isGpu && !function.isDeclaration()) {
      function.addFnAttr("tune-cpu", tuning);
      function.addFnAttr("prefer-vector-width", "512");
      function.addFnAttr("no-builtins");
    }
  assert(!llvm::verifyModule(*contents, &llvm::errs()));
  optimize(*contents, *machine);

  std::string name = contents->getName().str();
  if (observer) {
    std::string text;
    llvm::raw_string_ostream(text) << *contents;
    observer(name + ".ll", text);
    observer(name + (isGpu ? ".ptx" : ".s"),
             emit(*llvm::CloneModule(*contents), *machine, llvm::CodeGenFileType::AssemblyFile));
  }
  return emit(*contents, *machine,
              isGpu ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile);
}

llvm::Function *addFunction(llvm::Module &module, const llvm::Twine &name,
                            llvm::ArrayRef<llvm::Type *> parameters, llvm::Type *result) {
  auto *type = llvm::FunctionType::get(result ? result : llvm::Type::getVoidTy(module.getContext()),
                                       parameters, false);
  auto *function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  return function;
}

} // namespace plait
