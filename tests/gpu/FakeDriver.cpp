#include "tests/gpu/FakeDriver.h"

#include "runtime/HostCode.h"
#include "tests/gpu/Block.h"
#include "tests/gpu/GuardedMemory.h"

#include <chrono>
#include <deque>
#include <elf.h>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

using namespace plait::emulator;

namespace {

struct Handle {
  Handle() { ++machine().liveHandles; }
  Handle(const Handle &) = delete;
  Handle &operator=(const Handle &) = delete;
  ~Handle() { --machine().liveHandles; }
};

using Work = std::vector<std::function<void()>>;

/// The work that has been put on a stream.
struct Timeline {
  size_t end() const { return done + pending.size(); }
  void runUpTo(size_t position) {
    while (done < position) {
      std::function<void()> work = std::move(pending.front());
      pending.pop_front();
      ++done;
      work();
    }
  }

  std::deque<std::function<void()>> pending;
  size_t done = 0;
};

} // namespace

// The types that cuda.h leaves opaque.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st : Handle {};
struct CUfunc_st {
  std::string name;
  KernelFunction function;
  Header header;
  int sharedBytes = 48 << 10;
};
struct CUmod_st : Handle {
  explicit CUmod_st(const plait::Executable &executable) : code(executable) {}
  plait::HostCode code;
  CUfunc_st kernel{};
};
struct CUstream_st : Handle {
  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  std::optional<Work> captured;
};
struct CUevent_st : Handle {
  using Clock = std::chrono::steady_clock;
  std::function<void()> reach = [] {};
  /// Null if it does not time, and empty until it is reached.
  std::shared_ptr<std::optional<Clock::time_point>> time;
};
struct CUgraph_st : Handle {
  Work work;
};
struct CUgraphExec_st : CUgraph_st {};
// NOLINTEND(readability-identifier-naming)

namespace plait::emulator {
namespace {

std::mutex mutex;
std::vector<std::unique_ptr<CUctx_st>> retains;
std::map<CUdeviceptr, GuardedMemory, std::greater<>> allocations;
thread_local int pushedContexts = 0;

/// A function of the driver that needs no context.
template <auto Function>
constexpr auto locked = [](auto... arguments) -> CUresult {
  std::scoped_lock lock(mutex);
  return Function(arguments...);
};

template <auto Function>
constexpr auto inContext = [](auto... arguments) -> CUresult {
  return pushedContexts > 0 ? locked<Function>(arguments...) : CUDA_ERROR_INVALID_CONTEXT;
};

constexpr auto destroy = [](auto *handle) {
  delete handle;
  return CUDA_SUCCESS;
};

template <typename T, typename U> CUresult give(T *result, U value) {
  *result = std::move(value);
  return CUDA_SUCCESS;
}

//===--- The device ---===//

CUresult getVersion(int *version) { return give(version, machine().driverVersion); }
CUresult init(unsigned) { return machine().devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }
CUresult getDevice(CUdevice *device, int ordinal) { return give(device, ordinal); }

CUresult getErrorString(CUresult error, const char **text) {
  if (error == CUDA_ERROR_OUT_OF_MEMORY)
    return give(text, "out of memory");
  return error == CUDA_ERROR_NO_DEVICE ? give(text, "no device") : CUDA_ERROR_INVALID_VALUE;
}

CUresult getAttribute(int *value, CUdevice_attribute which, CUdevice) {
  switch (which) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return give(value, machine().computeCapability / 10);
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return give(value, machine().computeCapability % 10);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return give(value, machine().sharedBytes);
  default:
    return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult retain(CUcontext *context, CUdevice) {
  retains.push_back(std::make_unique<CUctx_st>());
  return give(context, retains.front().get());
}

CUresult release(CUdevice) {
  retains.pop_back();
  return CUDA_SUCCESS;
}

CUresult push(CUcontext context) {
  if (retains.empty() || context != retains.front().get())
    return CUDA_ERROR_INVALID_CONTEXT;
  ++pushedContexts;
  return CUDA_SUCCESS;
}

CUresult pop(CUcontext *context) {
  --pushedContexts;
  return give(context, retains.front().get());
}

//===--- Streams and graphs ---===//

CUresult createStream(CUstream *stream, unsigned) { return give(stream, new CUstream_st); }

const std::shared_ptr<Timeline> &timelineOf(CUstream stream) {
  static const auto legacy = std::make_shared<Timeline>();
  return stream && stream != CU_STREAM_LEGACY ? stream->timeline : legacy;
}

bool isCapturing(CUstream stream) {
  return timelineOf(stream) != timelineOf({}) && stream->captured;
}

CUresult enqueue(CUstream stream, std::function<void()> work) {
  if (isCapturing(stream))
    stream->captured->push_back(std::move(work));
  else
    timelineOf(stream)->pending.push_back(std::move(work));
  return CUDA_SUCCESS;
}

CUresult synchronize(CUstream stream) {
  if (isCapturing(stream))
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  timelineOf(stream)->runUpTo(timelineOf(stream)->end());
  return CUDA_SUCCESS;
}

CUresult createEvent(CUevent *event, unsigned flags) {
  *event = new CUevent_st;
  if (!(flags & CU_EVENT_DISABLE_TIMING))
    (*event)->time = std::make_shared<std::optional<CUevent_st::Clock::time_point>>();
  return CUDA_SUCCESS;
}

CUresult elapsedTime(float *milliseconds, CUevent begin, CUevent end) {
  if (!begin->time || !end->time)
    return CUDA_ERROR_INVALID_HANDLE;
  auto from = *begin->time, to = *end->time;
  if (!from || !to)
    return CUDA_ERROR_NOT_READY;
  return give(milliseconds, std::chrono::duration<float, std::milli>(*to - *from).count());
}

CUresult recordEvent(CUevent event, CUstream stream) {
  if (event->time)
    enqueue(stream, [time = event->time] { *time = CUevent_st::Clock::now(); });
  const std::shared_ptr<Timeline> &timeline = timelineOf(stream);
  return give(&event->reach, [timeline, end = timeline->end()] { timeline->runUpTo(end); });
}

CUresult awaitEvent(CUstream stream, CUevent event, unsigned) {
  return enqueue(stream, event->reach);
}

CUresult beginCapture(CUstream stream, CUstreamCaptureMode) {
  if (timelineOf(stream) == timelineOf({}))
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return stream->captured ? CUDA_ERROR_ILLEGAL_STATE : give(&stream->captured, Work());
}

CUresult endCapture(CUstream stream, CUgraph *graph) {
  if (!stream->captured)
    return CUDA_ERROR_ILLEGAL_STATE;
  *graph = new CUgraph_st;
  return give(&(*graph)->work, *std::exchange(stream->captured, std::nullopt));
}

CUresult instantiate(CUgraphExec *executable, CUgraph graph, unsigned long long) {
  ++machine().graphs;
  *executable = new CUgraphExec_st;
  return give(&(*executable)->work, graph->work);
}

CUresult launchGraph(CUgraphExec executable, CUstream stream) {
  ++machine().graphLaunches;
  for (const std::function<void()> &work : executable->work)
    enqueue(stream, work);
  return CUDA_SUCCESS;
}

//===--- Memory ---===//

CUresult allocate(CUdeviceptr *address, size_t bytes) {
  if (bytes == 0 || bytes > machine().freeBytes)
    return bytes == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
  machine().freeBytes -= bytes;
  ++machine().allocations;
  ++machine().liveHandles;
  // The key is known only once the memory is.
  auto node = allocations.extract(allocations.try_emplace(0, bytes).first);
  *address = node.key() = reinterpret_cast<CUdeviceptr>(node.mapped().bytes.data());
  allocations.insert(std::move(node));
  return CUDA_SUCCESS;
}

CUresult deallocate(CUdeviceptr address) {
  auto node = allocations.extract(address);
  if (!node)
    return CUDA_ERROR_INVALID_VALUE;
  machine().freeBytes += node.mapped().bytes.size();
  --machine().liveHandles;
  return CUDA_SUCCESS;
}

CUresult access(CUdeviceptr address, size_t bytes, CUstream stream, std::function<void()> work) {
  auto found = allocations.lower_bound(address);
  if (found == allocations.end() || !found->second.contains(address, bytes))
    return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, std::move(work));
}

CUresult upload(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  // Pageable memory is staged before the call returns.
  std::string staged(static_cast<const char *>(from), bytes);
  return access(to, bytes, stream,
                [to, staged = std::move(staged)] { staged.copy(at<char>(to), staged.size()); });
}

CUresult download(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return access(from, bytes, stream, [=] { std::memcpy(to, at(from), bytes); });
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  if ((to < from + bytes && from < to + bytes) ||
      access(from, bytes, stream, [] {}) != CUDA_SUCCESS)
    return CUDA_ERROR_INVALID_VALUE;
  return access(to, bytes, stream, [=] { std::memcpy(at(to), at(from), bytes); });
}

CUresult copyBox(const CUDA_MEMCPY3D *box, CUstream stream) {
  if (box->Depth != 1 || box->WidthInBytes > std::min(box->srcPitch, box->dstPitch) ||
      std::max(box->srcPitch, box->dstPitch) > INT32_MAX)
    return CUDA_ERROR_INVALID_VALUE;
  CUresult result = CUDA_SUCCESS;
  for (size_t row = 0; row < box->Height && result == CUDA_SUCCESS; ++row)
    result = copy(box->dstDevice + row * box->dstPitch, box->srcDevice + row * box->srcPitch,
                  box->WidthInBytes, stream);
  return result;
}

CUresult fill(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return access(to, bytes, stream, [=] { std::memset(at(to), value, bytes); });
}

//===--- Kernels ---===//

CUresult loadModule(CUmodule *module, const void *image, unsigned, CUjit_option *, void **) {
  if (std::strncmp(static_cast<const char *>(image), ELFMAG, SELFMAG) != 0)
    return CUDA_ERROR_INVALID_IMAGE;
  const auto *elf = static_cast<const Elf64_Ehdr *>(image); // Its table of sections comes last.
  size_t size = elf->e_shoff + size_t{elf->e_shnum} * elf->e_shentsize;
  return give(module, new CUmod_st({.hostCode = {static_cast<const char *>(image), size}}));
}

CUresult getFunction(CUfunction *function, CUmodule module, const char *name) {
  module->kernel = {name, module->code.function<KernelFunction>(name),
                    *module->code.function<const Header *>(kHeaderName)};
  return give(function, &module->kernel);
}

CUresult setAttribute(CUfunction function, CUfunction_attribute which, int value) {
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > machine().sharedBytes)
    return CUDA_ERROR_INVALID_VALUE;
  return give(&function->sharedBytes, value);
}

CUresult launchKernel(CUfunction kernel, unsigned blocks, unsigned blocksY, unsigned blocksZ,
                      unsigned threads, unsigned threadsY, unsigned threadsZ, unsigned sharedBytes,
                      CUstream stream, void **parameters, void **) {
  constexpr unsigned kMostThreads = 1024, kMostParameters = 512;
  if (blocks == 0 || blocks > INT32_MAX || threads > kMostThreads || threads % 32 != 0 ||
      threads != kernel->header.threads || blocksY * blocksZ * threadsY * threadsZ != 1 ||
      std::cmp_greater(sharedBytes, kernel->sharedBytes) ||
      kernel->header.parameters > kMostParameters)
    return CUDA_ERROR_INVALID_VALUE;
  Launch launch{kernel->name, kernel->function, {}, blocks, threads, sharedBytes};
  for (void *parameter : std::span(parameters, kernel->header.parameters))
    launch.parameters.push_back(*static_cast<uint64_t *>(parameter));
  ++machine().launches;
  return enqueue(stream, [launch] {
    std::mt19937 random(machine().seed++);
    run(launch, random);
  });
}

} // namespace

Machine &machine() {
  static Machine state;
  return state;
}

cuda::Driver fakeDriver() {
  return {.cuCtxPopCurrent = inContext<pop>,
          .cuCtxPushCurrent = locked<push>,
          .cuDeviceGet = locked<getDevice>,
          .cuDeviceGetAttribute = locked<getAttribute>,
          .cuDevicePrimaryCtxRelease = locked<release>,
          .cuDevicePrimaryCtxRetain = locked<retain>,
          .cuDriverGetVersion = locked<getVersion>,
          .cuEventCreate = inContext<createEvent>,
          .cuEventDestroy = inContext<destroy>,
          .cuEventElapsedTime = inContext<elapsedTime>,
          .cuEventRecord = inContext<recordEvent>,
          .cuFuncSetAttribute = inContext<setAttribute>,
          .cuGetErrorString = getErrorString,
          .cuGraphDestroy = inContext<destroy>,
          .cuGraphExecDestroy = inContext<destroy>,
          .cuGraphInstantiateWithFlags = inContext<instantiate>,
          .cuGraphLaunch = inContext<launchGraph>,
          .cuInit = locked<init>,
          .cuLaunchKernel = inContext<launchKernel>,
          .cuMemAlloc = inContext<allocate>,
          .cuMemFree = inContext<deallocate>,
          .cuMemcpy3DAsync = inContext<copyBox>,
          .cuMemcpyDtoDAsync = inContext<copy>,
          .cuMemcpyDtoHAsync = inContext<download>,
          .cuMemcpyHtoDAsync = inContext<upload>,
          .cuMemsetD8Async = inContext<fill>,
          .cuModuleGetFunction = inContext<getFunction>,
          .cuModuleLoadDataEx = inContext<loadModule>,
          .cuModuleUnload = inContext<destroy>,
          .cuStreamBeginCapture = inContext<beginCapture>,
          .cuStreamCreate = inContext<createStream>,
          .cuStreamDestroy = inContext<destroy>,
          .cuStreamEndCapture = inContext<endCapture>,
          .cuStreamSynchronize = inContext<synchronize>,
          .cuStreamWaitEvent = inContext<awaitEvent>};
}

} // namespace plait::emulator
