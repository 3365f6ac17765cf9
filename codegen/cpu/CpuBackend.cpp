#include "codegen/cpu/CpuBackend.h"

#include "codegen/Llvm.h"
#include "codegen/Parallel.h"
#include "codegen/cpu/CpuKernel.h"

namespace plait {

KernelCode emitCpuKernels(ArrayRef<Kernel> kernels, const Target &target,
                          const CodeObserver &observer) {
  KernelCode result;
  result.launches.resize(kernels.size());
  result.objects.resize(kernels.size());
  parallelFor(kernels.size(), [&](size_t number) {
    Unit unit(kernels[number].name, target, Device::Cpu);
    CpuKernel kernel(unit.module(), kernels[number], target);
    Operation *hero = kernel.plan.hero;
    if (auto matmul = llvm::dyn_cast_if_present<MatmulOp>(hero))
      emitMatmul(kernel, matmul);
    else if (auto attention = llvm::dyn_cast_if_present<AttentionOp>(hero))
      emitAttention(kernel, attention);
    else if (auto winograd = llvm::dyn_cast_if_present<WinogradOp>(hero))
      emitWinograd(kernel, winograd);
    else
      emitRows(kernel);
    result.launches[number] = kernel.finish();
    result.objects[number] = unit.compile(observer);
  });
  return result;
}

} // namespace plait
