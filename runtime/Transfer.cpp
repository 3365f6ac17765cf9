#include "runtime/Transfer.h"

#include "runtime/StridedCopy.h"
#include "runtime/cuda/Gpu.h"
#include "support/Error.h"

namespace plait {

Tensor copyToHost(const TensorView &view) {
  Tensor copy(view.dtype, {view.sizes.begin(), view.sizes.end()});
  if (view.device == Device::Cpu) {
    copyStridedOnHost(view, copy.bytes().data(), Direction::ToDense);
  } else if (view.bytes() > 0) {
    cuda::Gpu gpu(cuda::systemDriver());
    cuda::Gpu::Scope scope(gpu);
    cuda::Owned<void *> dense = gpu.allocate(view.strides ? view.bytes() : 0);
    if (dense)
      gpu.copyStrided(view, dense.get(), Direction::ToDense, nullptr);
    gpu.download(copy.bytes(), dense ? dense.get() : view.data, nullptr);
    gpu.synchronize(nullptr);
  }
  return copy;
}

bool hasGpu() {
  try {
    cuda::Gpu gpu(cuda::systemDriver());
    return true;
  } catch (const Error &) {
    return false;
  }
}

} // namespace plait
