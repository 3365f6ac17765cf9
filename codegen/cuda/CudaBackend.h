#pragma once

#include "codegen/cuda/Instructions.h"

namespace plait::cuda {

using InstructionsFactory =
    std::function<std::unique_ptr<Instructions>(const Kernel &, const Target &)>;

/// The back end for GPUs. It gives one module of device code for each kernel.
KernelBackend createKernelBackend(InstructionsFactory createInstructions = createPtx);

} // namespace plait::cuda
