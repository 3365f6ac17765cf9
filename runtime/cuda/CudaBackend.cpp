#include "runtime/cuda/CudaBackend.h"

#include "support/Error.h"

#include <algorithm>
#include <list>
#include <utility>

namespace plait::cuda {
namespace {

class CudaBackend : public Backend {
public:
  CudaBackend(const Executable &executable, const Driver &driver)
      : sharedGpu(std::make_shared<Gpu>(driver, executable.computeCapability)), gpu(*sharedGpu),
        inputs(executable.inputs) {
    if (executable.deviceCode.size() != executable.kernels.size())
      throw Error("the model lacks the code of some of its kernels");
    Gpu::Scope scope(gpu);
    for (size_t i = 0; i < executable.kernels.size(); ++i) {
      modules.push_back(gpu.load(executable.deviceCode[i]));
      kernels.push_back(gpu.findKernel(modules.back().get(), executable.kernels[i]));
    }
    Owned<CUstream> stream = gpu.createStream();
    for (const Tensor &weight : executable.weights) {
      weights.push_back(memory.emplace_back(gpu.allocate(weight.bytes().size())).get());
      gpu.upload(weights.back(), weight.bytes(), stream.get());
    }
    gpu.check(driver.cuStreamSynchronize(stream.get()), "copy the weights to the GPU");
  }

  std::unique_ptr<Queue> createQueue(int threads) const override;

  SharedTensor allocate(DType dtype, std::span<const int64_t> sizes) const override {
    return allocateTensor(sharedGpu, dtype, sizes);
  }

  const std::shared_ptr<const Gpu> sharedGpu;
  const Gpu &gpu;
  std::span<const Port> inputs;
  std::vector<CUfunction> kernels;
  std::vector<void *> weights;

private:
  std::vector<Owned<CUmodule>> modules;
  std::vector<Owned<void *>> memory;
};

/// Device memory that only grows.
class Buffer {
public:
  /// Growing loses the contents.
  void *reserve(const Gpu &gpu, size_t bytes) {
    if (bytes > capacity) {
      // What has grown once, such as a decoder's cache, tends to grow with every call.
      size_t wanted = std::max(bytes, capacity + capacity / 4);
      capacity = 0;
      memory.reset();
      memory = gpu.allocate(wanted);
      capacity = wanted;
    }
    return memory.get();
  }

private:
  Owned<void *> memory;
  size_t capacity = 0;
};

/// One run of a model's host code, which puts its work on a stream.
class HostRun {
public:
  /// `parameters` is room to work in.
  HostRun(const CudaBackend &backend, CUstream stream, std::vector<void *> &parameters)
      : backend(backend), gpu(backend.gpu), stream(stream), parameters(parameters) {}

  int64_t run(abi::MainFunction main, abi::Call call) {
    call.runtime = this;
    call.launch = [](void *self, auto... words) { guarded(self, &HostRun::launch, words...); };
    call.copy = [](void *self, auto... words) { guarded(self, &HostRun::copy, words...); };
    call.read = [](void *self, auto... words) {
      int64_t verdict = abi::kStopped;
      guarded(self, &HostRun::read, words..., &verdict);
      return verdict;
    };
    int64_t verdict = main(&call);
    if (failure)
      std::rethrow_exception(failure);
    return verdict;
  }

  /// Whether the same sizes will always lead to the same work, and it is short enough for a graph.
  bool isRecordable() const {
    constexpr int64_t kMostSteps = 1 << 16;
    return !hasRead && steps <= kMostSteps;
  }

private:
  /// No exception may pass through the host code, so the first is kept and ends all work.
  static void guarded(void *runtime, auto method, auto... arguments) {
    auto *self = static_cast<HostRun *>(runtime);
    ++self->steps;
    try {
      if (!self->failure)
        (self->*method)(arguments...);
    } catch (...) {
      self->failure = std::current_exception();
    }
  }

  void launch(int64_t kernel, const uint64_t *arguments, int64_t count, int64_t blocks,
              int64_t threads, int64_t sharedBytes) {
    if (blocks <= 0)
      return;
    if (blocks > INT32_MAX)
      throw Error("a kernel needs {} blocks, which is more than a GPU can launch", blocks);
    parameters.clear();
    for (const uint64_t &word : std::span(arguments, count))
      parameters.push_back(const_cast<uint64_t *>(&word));
    gpu.check(gpu.driver.cuLaunchKernel(backend.kernels.at(kernel), blocks, 1, 1, threads, 1, 1,
                                        sharedBytes, stream, parameters.data(), nullptr),
              "launch a kernel");
  }

  void copy(void *to, const void *from, int64_t bytes) { gpu.copy(to, from, bytes, stream); }

  void read(void *to, const void *from, int64_t bytes, const abi::Status *status,
            int64_t *verdict) {
    hasRead = true;
    gpu.download({static_cast<std::byte *>(to), static_cast<size_t>(bytes)}, from, stream);
    gpu.download(std::as_writable_bytes(std::span(&reported, 1)), status, stream);
    gpu.synchronize(stream);
    if (!reported.message)
      *verdict = 0;
  }

  const CudaBackend &backend;
  const Gpu &gpu;
  CUstream stream;
  std::vector<void *> &parameters;
  std::exception_ptr failure;
  abi::Status reported{};
  bool hasRead = false;
  int64_t steps = 0;
};

class EventStopwatch : public Stopwatch {
public:
  EventStopwatch(const Gpu &gpu, const CUstream &stream) : gpu(gpu), stream(stream) {}

  void mark() override { events.push_back(gpu.mark(stream, CU_EVENT_DEFAULT)); }

  std::vector<double> take() override {
    Gpu::Scope scope(gpu);
    std::vector<Owned<CUevent>> taken = std::exchange(events, {});
    std::vector<double> seconds;
    for (const Owned<CUevent> &event : taken) {
      float milliseconds = 0;
      gpu.check(gpu.driver.cuEventElapsedTime(&milliseconds, taken.front().get(), event.get()),
                "time a kernel");
      seconds.push_back(milliseconds / 1e3);
    }
    return seconds;
  }

private:
  const Gpu &gpu;
  const CUstream &stream;
  std::vector<Owned<CUevent>> events;
};

class CudaQueue : public Backend::Queue {
public:
  explicit CudaQueue(const CudaBackend &backend) : backend(backend), gpu(backend.gpu) {
    Gpu::Scope scope(gpu);
    ownStream = gpu.createStream();
    status = gpu.allocate(sizeof(abi::Status));
  }

  Outcome run(const Job &job) override {
    Gpu::Scope scope(gpu);
    reserve(job);
    stream = isOnGpu(job.inputs) || isOnGpu(job.outputs) ? static_cast<CUstream>(job.stream)
                                                         : ownStream.get();
    Outcome outcome{};
    try {
      enqueue(job, outcome);
    } catch (...) {
      gpu.driver.cuStreamSynchronize(stream); // What is queued uses the caller's memory.
      throw;
    }
    gpu.synchronize(stream);
    return outcome;
  }

  bool replay(int times) override {
    if (recent.empty() || !recent.front().graph)
      return false;
    Gpu::Scope scope(gpu);
    for (int i = 0; i < times; ++i)
      launchGraph();
    gpu.synchronize(stream);
    return true;
  }

  std::unique_ptr<Stopwatch> createStopwatch() override {
    isTimed = true;
    return std::make_unique<EventStopwatch>(gpu, stream);
  }

  void clear(const TensorView &dense) override {
    Gpu::Scope scope(gpu);
    gpu.clear(dense.data, dense.bytes(), ownStream.get());
    gpu.synchronize(ownStream.get());
  }

  void copyOut(std::byte *dense, const TensorView &to) override {
    Gpu::Scope scope(gpu);
    transfer(to, dense, Direction::FromDense);
    gpu.synchronize(stream);
  }

private:
  static constexpr size_t kMostGraphs = 16;

  /// All that decides the launches of a run, and their graph once there has been a second such run.
  struct Recording {
    std::vector<int64_t> sizes;
    std::vector<void *> addresses;
    Owned<CUgraphExec> graph;
    bool isRecordable = false;
  };

  /// Finds where kernels will see each tensor: where it is if they can, and otherwise in a buffer.
  void reserve(const Job &job) {
    constexpr size_t kVectorBytes = 16; // The alignment that kernels assume.
    buffers.resize(job.inputs.size() + job.outputs.size() + 1);
    addresses.clear();
    auto buffer = [&](size_t bytes) { return buffers[addresses.size()].reserve(gpu, bytes); };
    for (std::span<const TensorView> tensors : {job.inputs, job.outputs})
      for (const TensorView &tensor : tensors)
        addresses.push_back(tensor.device == Device::Cuda && tensor.isDense(kVectorBytes)
                                ? tensor.data
                                : buffer(tensor.bytes()));
    addresses.push_back(buffer(job.arenaBytes));
    for (size_t i = 0; i < backend.inputs.size(); ++i)
      if (int64_t tied = backend.inputs[i].tiedOutput;
          tied >= 0 && job.outputs[tied].data == job.inputs[i].data &&
          job.outputs[tied].isDense() && job.inputs[i].isDense())
        addresses[job.inputs.size() + tied] = addresses[i];
  }

  void enqueue(const Job &job, Outcome &outcome) {
    for (size_t i = 0; i < job.inputs.size(); ++i)
      transfer(job.inputs[i], addresses[i], Direction::ToDense);
    gpu.clear(status.get(), sizeof(abi::Status), stream);
    outcome.verdict = launch(job);
    for (size_t i = 0; i < job.outputs.size(); ++i)
      transfer(job.outputs[i], addresses[job.inputs.size() + i], Direction::FromDense);
    gpu.download(std::as_writable_bytes(std::span(&outcome.status, 1)), status.get(), stream);
  }

  void transfer(const TensorView &tensor, void *dense, Direction direction) {
    if (tensor.device == Device::Cuda) {
      if (dense != tensor.data)
        gpu.copyStrided(tensor, dense, direction, stream);
    } else if (direction == Direction::ToDense) {
      gpu.upload(dense, {tensor.data, tensor.bytes()}, stream);
    } else {
      gpu.download({tensor.data, tensor.bytes()}, dense, stream);
    }
  }

  /// Making a graph costs more than launching its kernels, so sizes that come only once get none.
  int64_t launch(const Job &job) {
    auto found = std::ranges::find_if(recent, [&](const Recording &recording) {
      return std::ranges::equal(recording.sizes, job.sizes) && recording.addresses == addresses;
    });
    if (found == recent.end()) {
      recent.push_front({{job.sizes.begin(), job.sizes.end()}, addresses, nullptr});
      recent.resize(std::min(recent.size(), kMostGraphs));
    } else {
      recent.splice(recent.begin(), recent, found);
    }
    Recording &recording = recent.front();
    if (!recording.isRecordable || isTimed) {
      HostRun host(backend, stream, parameters);
      int64_t verdict = host.run(job.main, callFor(job));
      recording.isRecordable = verdict == 0 && host.isRecordable();
      return verdict;
    }
    // A default stream cannot be captured, and the caller's may be in use by other threads.
    if (!recording.graph)
      recording.graph = gpu.capture(ownStream.get(), [&] {
        HostRun(backend, ownStream.get(), parameters).run(job.main, callFor(job));
      });
    launchGraph();
    return 0;
  }

  abi::Call callFor(const Job &job) {
    return {.sizes = job.sizes.data(),
            .inputs = addresses.data(),
            .weights = backend.weights.data(),
            .outputs = addresses.data() + job.inputs.size(),
            .arena = addresses.back(),
            .status = static_cast<abi::Status *>(status.get()),
            .services = job.services};
  }

  void launchGraph() {
    gpu.check(gpu.driver.cuGraphLaunch(recent.front().graph.get(), stream), "launch a CUDA graph");
  }

  const CudaBackend &backend;
  const Gpu &gpu;
  Owned<CUstream> ownStream;
  CUstream stream = nullptr; ///< That of the latest job.
  Owned<void *> status;
  std::vector<Buffer> buffers; // The inputs, the outputs and the arena.
  std::vector<void *> addresses, parameters;
  std::list<Recording> recent; // The latest comes first.
  bool isTimed = false;
};

std::unique_ptr<Backend::Queue> CudaBackend::createQueue(int) const {
  return std::make_unique<CudaQueue>(*this);
}

} // namespace

std::unique_ptr<Backend> createBackend(const Executable &executable, const Driver &driver) {
  return std::make_unique<CudaBackend>(executable, driver);
}

} // namespace plait::cuda
