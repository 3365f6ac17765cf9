#include "runtime/Backend.h"

#include "runtime/cpu/CpuBackend.h"
#include "runtime/cuda/CudaBackend.h"

namespace plait {

std::unique_ptr<Backend> createBackend(const Executable &executable) {
  if (executable.device == Device::Cuda)
    return cuda::createBackend(executable, cuda::systemDriver());
  return createCpuBackend(executable);
}

SharedTensor allocateTensor(DType dtype, std::span<const int64_t> sizes, Device device) {
  if (device == Device::Cuda)
    return cuda::allocateTensor(std::make_shared<cuda::Gpu>(cuda::systemDriver()), dtype, sizes);
  return Tensor(dtype, {sizes.begin(), sizes.end()});
}

} // namespace plait
