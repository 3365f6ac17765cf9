#include "runtime/Backend.h"

#include "runtime/cpu/CpuBackend.h"
#include "runtime/cuda/CudaBackend.h"

namespace plait {

std::unique_ptr<Backend> createBackend(const Executable &executable) {
  if (executable.device == Device::Cuda)
    return cuda::createBackend(executable, cuda::openDriver());
  return createCpuBackend(executable);
}

} // namespace plait
