#include "tools/cli/Opt.h"

#include "ir/Dialect.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/StringSet.h"

namespace plait {

int runOpt(int argc, char **argv, const Pipeline &pipeline) {
  namespace cl = llvm::cl;
  cl::opt<Device> device("target", cl::desc("The device to optimize for"), cl::init(Device::Cpu),
                         cl::values(clEnumValN(Device::Cpu, "cpu", "A CPU with AVX2"),
                                    clEnumValN(Device::Cuda, "cuda", "An sm_80 GPU")));
  cl::opt<DType> precision(
      "precision", cl::desc("The precision of contractions"), cl::init(DType::F32),
      cl::values(clEnumValN(DType::F32, "f32", ""), clEnumValN(DType::F16, "f16", ""),
                 clEnumValN(DType::BF16, "bf16", "")));
  Target target;
  llvm::StringSet<> registered;
  for (const Stage &stage : pipeline.stages())
    if (registered.insert(stage.name).second)
      mlir::registerPassPipeline(
          stage.name, "A pass of Plait's pipeline",
          [&](mlir::OpPassManager &manager, llvm::StringRef, auto) {
            manager.addPass(stage.create(target));
            return mlir::success();
          },
          [](auto) {});

  mlir::DialectRegistry registry;
  registry.insert<PlaitDialect, mlir::func::FuncDialect>();
  auto [input, output] = mlir::registerAndParseCLIOptions(argc, argv, "plait-opt", registry);
  if (device == Device::Cuda)
    target = Target::cuda(80);
  target.precision = precision;
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, input, output, registry));
}

} // namespace plait
