#include "runtime/cuda/Gpu.h"

#include "support/Memory.h"

#include <array>

namespace plait::cuda {
namespace {

CUdeviceptr onDevice(const void *address) { return reinterpret_cast<CUdeviceptr>(address); }

class GpuCopier final : public RowCopier {
public:
  GpuCopier(const Gpu &gpu, CUstream stream) : gpu(gpu), stream(stream) {}

  void copy(const RowCopy &rows) const override {
    if (rows.count == 1)
      return gpu.copy(rows.to, rows.from, rows.bytes, stream);
    // The two-dimensional call may refuse pitches that the driver did not choose.
    CUDA_MEMCPY3D box{.srcMemoryType = CU_MEMORYTYPE_DEVICE, .dstMemoryType = CU_MEMORYTYPE_DEVICE};
    box.srcDevice = onDevice(rows.from);
    box.srcPitch = rows.fromPitch;
    box.dstDevice = onDevice(rows.to);
    box.dstPitch = rows.toPitch;
    box.WidthInBytes = rows.bytes;
    box.Height = box.srcHeight = box.dstHeight = rows.count;
    box.Depth = 1;
    gpu.check(gpu.driver.cuMemcpy3DAsync(&box, stream), "copy on the GPU");
  }

private:
  const Gpu &gpu;
  CUstream stream;
};

} // namespace

Gpu::Gpu(const Driver &driver, int computeCapability) : driver(driver) {
  constexpr int kOldestDriver = 12000; // The first to read PTX 8.0.
  int version = 0;
  check(driver.cuDriverGetVersion(&version), "query the NVIDIA driver");
  if (version < kOldestDriver)
    throw Error("the NVIDIA driver is for CUDA {}.{}, and Plait needs {}.0 or later",
                version / 1000, version % 1000 / 10, kOldestDriver / 1000);
  check(driver.cuInit(0), "use a GPU");
  check(driver.cuDeviceGet(&device, 0), "use a GPU");
  int actual = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
               attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (actual < computeCapability)
    throw Error("the model was compiled for sm_{} or later, and the GPU is sm_{}",
                computeCapability, actual);
  check(driver.cuDevicePrimaryCtxRetain(&context, device), "use a GPU");
}

Gpu::Scope::Scope(const Gpu &gpu)
    : driver(gpu.driver), isPushed(driver.cuCtxPushCurrent(gpu.context) == CUDA_SUCCESS) {}

Gpu::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (isPushed)
    driver.cuCtxPopCurrent(&popped);
}

void Gpu::check(CUresult result, std::string_view action) const {
  if (result == CUDA_SUCCESS)
    return;
  const char *reason = nullptr;
  driver.cuGetErrorString(result, &reason);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    throw OutOfMemory("cannot {}: out of memory", action);
  throw Error("cannot {}: {}", action,
              reason ? reason : fmt::format("CUDA error {}", static_cast<int>(result)));
}

int Gpu::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver.cuDeviceGetAttribute(&value, which, device), "query the GPU");
  return value;
}

template <typename Handle, typename Destroy>
Owned<Handle> Gpu::own(Handle handle, Destroy destroy) const {
  return {handle, [this, destroy](Handle dying) {
            Scope scope(*this);
            destroy(dying);
          }};
}

Owned<void *> Gpu::allocate(size_t bytes) const {
  CUdeviceptr address = 0;
  if (bytes > 0)
    check(driver.cuMemAlloc(&address, bytes), fmt::format("allocate {} bytes on the GPU", bytes));
  return own(reinterpret_cast<void *>(address), // NOLINT(performance-no-int-to-ptr)
             [this](void *memory) { driver.cuMemFree(onDevice(memory)); });
}

Owned<CUstream> Gpu::createStream() const {
  CUstream stream = nullptr;
  check(driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a CUDA stream");
  return own(stream, driver.cuStreamDestroy);
}

Owned<CUevent> Gpu::mark(CUstream stream, unsigned flags) const {
  CUevent created = nullptr;
  check(driver.cuEventCreate(&created, flags), "create a CUDA event");
  Owned<CUevent> event = own(created, driver.cuEventDestroy);
  check(driver.cuEventRecord(event.get(), stream), "use the CUDA stream");
  return event;
}

void Gpu::await(CUevent event, CUstream stream) const {
  check(driver.cuStreamWaitEvent(stream, event, 0), "wait for a CUDA stream");
}

Owned<CUmodule> Gpu::load(const std::string &code) const {
  std::array<char, 1024> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::array<void *, 2> values{log.data(), reinterpret_cast<void *>(log.size() - 1)};
  CUmodule module = nullptr;
  CUresult result = driver.cuModuleLoadDataEx(&module, code.c_str(), options.size(), options.data(),
                                              values.data());
  check(result, log[0] ? fmt::format("load a kernel ({})", log.data()) : "load a kernel");
  return own(module, driver.cuModuleUnload);
}

CUfunction Gpu::findKernel(CUmodule module, const std::string &name) const {
  CUfunction kernel = nullptr;
  check(driver.cuModuleGetFunction(&kernel, module, name.c_str()), "load a kernel");
  check(driver.cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
        "give a kernel shared memory");
  return kernel;
}

Owned<CUgraphExec> Gpu::capture(CUstream stream, const std::function<void()> &enqueue) const {
  constexpr std::string_view kAction = "record a CUDA graph";
  check(driver.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), kAction);
  std::exception_ptr failure;
  try {
    enqueue();
  } catch (...) {
    failure = std::current_exception(); // The stream is of no use until its capture ends.
  }
  CUgraph captured = nullptr;
  CUresult result = driver.cuStreamEndCapture(stream, &captured);
  Owned<CUgraph> graph = own(captured, driver.cuGraphDestroy);
  if (failure)
    std::rethrow_exception(failure);
  check(result, kAction);
  CUgraphExec executable = nullptr;
  check(driver.cuGraphInstantiateWithFlags(&executable, graph.get(), 0), kAction);
  return own(executable, driver.cuGraphExecDestroy);
}

void Gpu::upload(void *to, std::span<const std::byte> from, CUstream stream) const {
  if (!from.empty())
    check(driver.cuMemcpyHtoDAsync(onDevice(to), from.data(), from.size(), stream),
          "copy to the GPU");
}

void Gpu::download(std::span<std::byte> to, const void *from, CUstream stream) const {
  if (!to.empty())
    check(driver.cuMemcpyDtoHAsync(to.data(), onDevice(from), to.size(), stream),
          "get results from the GPU");
}

void Gpu::copy(void *to, const void *from, size_t bytes, CUstream stream) const {
  if (bytes > 0)
    check(driver.cuMemcpyDtoDAsync(onDevice(to), onDevice(from), bytes, stream), "copy on the GPU");
}

void Gpu::copyStrided(const TensorView &view, void *dense, Direction direction,
                      CUstream stream) const {
  plait::copyStrided(view, static_cast<std::byte *>(dense), direction, GpuCopier(*this, stream));
}

void Gpu::synchronize(CUstream stream) const {
  check(driver.cuStreamSynchronize(stream), "finish the work on the GPU");
}

void Gpu::clear(void *memory, size_t bytes, CUstream stream) const {
  check(driver.cuMemsetD8Async(onDevice(memory), 0, bytes, stream), "write to the GPU");
}

SharedTensor allocateTensor(std::shared_ptr<const Gpu> gpu, DType dtype,
                            std::span<const int64_t> sizes) {
  struct Memory {
    std::shared_ptr<const Gpu> gpu;
    Owned<void *> elements;
  };
  auto memory = std::make_shared<Memory>(Memory{std::move(gpu), nullptr});
  Gpu::Scope scope(*memory->gpu);
  memory->elements = memory->gpu->allocate(countElements(sizes) * bytesOf(dtype));
  auto *data = static_cast<std::byte *>(memory->elements.get());
  return {{.data = data, .dtype = dtype, .sizes = sizes, .device = Device::Cuda}, memory};
}

} // namespace plait::cuda
