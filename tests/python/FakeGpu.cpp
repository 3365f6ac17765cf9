// Gives a Python process the emulated GPU, and what a library of arrays would do on it.
#include "plait/status.h"
#include "runtime/DLPack.h"
#include "runtime/cuda/Gpu.h"
#include "tests/gpu/FakeDriver.h"

using namespace plait;

namespace {

const cuda::Gpu &gpu() {
  static const auto &shared = *new cuda::Gpu(cuda::systemDriver());
  return shared;
}

} // namespace

extern "C" {

PLAIT_API void plait_fake_install() {
  cuda::replaceSystemDriver(*new cuda::Driver(emulator::fakeDriver()));
}

PLAIT_API CUstream plait_fake_stream() {
  cuda::Gpu::Scope scope(gpu());
  return gpu().createStream().release();
}

/// Points the tensor at the GPU. Its elements arrive only when `stream` is waited for.
PLAIT_API void plait_fake_upload(DLManagedTensorVersioned *managed, CUstream stream) {
  cuda::Gpu::Scope scope(gpu());
  TensorView view = viewOf(managed->dl_tensor);
  auto [begin, end] = view.extent();
  size_t offset = reinterpret_cast<uintptr_t>(view.data) - begin;
  void *memory = gpu().allocate(end - begin).release();
  gpu().upload(memory, {view.data - offset, end - begin}, stream);
  managed->dl_tensor.data = memory;
  managed->dl_tensor.byte_offset = offset;
  managed->dl_tensor.device = toDLPack(Device::Cuda);
}

PLAIT_API void plait_fake_await(CUstream consumer, CUstream producer) {
  cuda::Gpu::Scope scope(gpu());
  gpu().await(gpu().mark(producer).get(), consumer);
}
}
