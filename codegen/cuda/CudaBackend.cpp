#include "codegen/cuda/CudaBackend.h"

#include "codegen/Parallel.h"
#include "codegen/cuda/GpuKernel.h"
#include "ir/Program.h"
#include "support/Error.h"

namespace plait::cuda {
namespace {

void checkParameters(const Kernel &kernel) {
  constexpr size_t kMostParameters = 4096 / sizeof(uint64_t);
  if (size_t count = countParameters(kernel.op, kernel.symbols.size()); count > kMostParameters)
    throw Error("{}: a GPU kernel takes at most {} tensors and sizes, and this one needs {}",
                describe(kernel.op->getLoc()), kMostParameters, count);
}

void emitKernel(GpuKernel &kernel) {
  Operation *hero = kernel.plan.hero;
  if (product(extentsOf(kernel.plan.outer)) == 0)
    return;
  if (auto matmul = llvm::dyn_cast_if_present<MatmulOp>(hero))
    emitMatmul(kernel, matmul);
  else if (auto attention = llvm::dyn_cast_if_present<AttentionOp>(hero))
    emitAttention(kernel, attention);
  else
    emitRows(kernel);
}

} // namespace

KernelBackend createKernelBackend(InstructionsFactory createInstructions) {
  return [createInstructions = std::move(createInstructions)](
             ArrayRef<Kernel> kernels, const Target &target, const CodeObserver &observer) {
    llvm::for_each(kernels, checkParameters);
    KernelCode result;
    result.launches.resize(kernels.size());
    result.deviceCode.resize(kernels.size());
    parallelFor(kernels.size(), [&](size_t number) {
      std::unique_ptr<Instructions> gpu = createInstructions(kernels[number], target);
      GpuKernel kernel(*gpu, kernels[number], target);
      emitKernel(kernel);
      result.launches[number] = kernel.launch;
      result.deviceCode[number] = gpu->finish(kernel.threads(), observer);
    });
    return result;
  };
}

} // namespace plait::cuda
