#pragma once

#include "codegen/Backend.h"

namespace plait {

/// The CPU's `KernelBackend`. It compiles kernels in parallel.
KernelCode emitCpuKernels(ArrayRef<Kernel> kernels, const Target &target,
                          const CodeObserver &observer);

} // namespace plait
