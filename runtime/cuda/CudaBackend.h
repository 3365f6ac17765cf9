#pragma once

#include "runtime/Backend.h"
#include "runtime/cuda/Gpu.h"

namespace plait::cuda {

/// Loads the executable's kernels and weights onto the first visible GPU.
std::unique_ptr<Backend> createBackend(const Executable &executable, const Driver &driver);

} // namespace plait::cuda
