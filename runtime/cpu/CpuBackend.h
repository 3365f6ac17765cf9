#pragma once

#include "runtime/Backend.h"

namespace plait {

/// Runs kernels on a pool of threads, straight on the caller's tensors and the executable's
/// weights.
std::unique_ptr<Backend> createCpuBackend(const Executable &executable);

} // namespace plait
