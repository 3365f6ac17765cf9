#include "runtime/cuda/CudaBackend.h"

#include "runtime/cuda/Gpu.h"
#include "support/Error.h"

#include <algorithm>
#include <list>

namespace plait::cuda {
namespace {

class CudaBackend : public Backend {
public:
  CudaBackend(const Executable &executable, const Driver &driver)
      : gpu(driver, executable.computeCapability) {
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

  const Gpu gpu;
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

/// The kernel calls of one run. They are listed first, since no exception may pass through the
/// model's host code.
class LaunchList {
public:
  LaunchList(abi::MainFunction main, abi::Call call) {
    call.runtime = this;
    call.launch = [](void *self, int64_t kernel, const uint64_t *arguments, int64_t count,
                     int64_t blocks, int64_t threads, int64_t sharedBytes) {
      if (blocks > 0)
        static_cast<LaunchList *>(self)->launches.push_back(
            {kernel, {arguments, arguments + count}, blocks, threads, sharedBytes});
    };
    main(&call);
  }

  void enqueue(const CudaBackend &backend, CUstream stream) {
    std::vector<void *> parameters;
    for (Launch &launch : launches) {
      if (launch.blocks > INT32_MAX)
        throw Error("a kernel needs {} blocks, which is more than a GPU can launch", launch.blocks);
      parameters.clear();
      for (uint64_t &word : launch.arguments)
        parameters.push_back(&word);
      backend.gpu.check(backend.gpu.driver.cuLaunchKernel(
                            backend.kernels.at(launch.kernel), launch.blocks, 1, 1, launch.threads,
                            1, 1, launch.sharedBytes, stream, parameters.data(), nullptr),
                        "launch a kernel");
    }
  }

private:
  struct Launch {
    int64_t kernel;
    std::vector<uint64_t> arguments;
    int64_t blocks, threads, sharedBytes;
  };
  std::vector<Launch> launches;
};

class CudaQueue : public Backend::Queue {
public:
  explicit CudaQueue(const CudaBackend &backend) : backend(backend), gpu(backend.gpu) {
    Gpu::Scope scope(gpu);
    stream = gpu.createStream();
    status = gpu.allocate(sizeof(abi::Status));
  }

  abi::Status run(const Job &job) override {
    Gpu::Scope scope(gpu);
    reserve(job);
    for (size_t i = 0; i < job.inputs.size(); ++i)
      gpu.upload(addresses[i], job.inputs[i].bytes(), stream.get());
    gpu.clear(status.get(), sizeof(abi::Status), stream.get());
    launch(job);
    for (size_t i = 0; i < job.outputs.size(); ++i)
      gpu.download(job.outputs[i].bytes(), addresses[job.inputs.size() + i], stream.get());
    abi::Status result{};
    gpu.download(std::as_writable_bytes(std::span(&result, 1)), status.get(), stream.get());
    synchronize();
    return result;
  }

  bool replay(int times) override {
    if (recent.empty() || !recent.front().graph)
      return false;
    Gpu::Scope scope(gpu);
    for (int i = 0; i < times; ++i)
      launchGraph();
    synchronize();
    return true;
  }

private:
  static constexpr size_t kMostGraphs = 16;

  /// All that decides the launches of a run, and their graph once there has been a second such run.
  struct Recording {
    std::vector<int64_t> sizes;
    std::vector<void *> addresses;
    Owned<CUgraphExec> graph;
  };

  void reserve(const Job &job) {
    buffers.resize(job.inputs.size() + job.outputs.size() + 1);
    addresses.clear();
    auto add = [&](size_t bytes) {
      addresses.push_back(buffers[addresses.size()].reserve(gpu, bytes));
    };
    for (std::span<const Tensor> tensors : {job.inputs, job.outputs})
      for (const Tensor &tensor : tensors)
        add(tensor.bytes().size());
    add(job.arenaBytes);
  }

  /// Making a graph costs more than launching its kernels, so sizes that come only once get none.
  void launch(const Job &job) {
    auto found = std::ranges::find_if(recent, [&](const Recording &recording) {
      return std::ranges::equal(recording.sizes, job.sizes) && recording.addresses == addresses;
    });
    if (found == recent.end()) {
      recent.push_front({{job.sizes.begin(), job.sizes.end()}, addresses, nullptr});
      recent.resize(std::min(recent.size(), kMostGraphs));
      launchKernels(job);
      return;
    }
    recent.splice(recent.begin(), recent, found);
    if (!found->graph)
      found->graph = gpu.capture(stream.get(), [&] { launchKernels(job); });
    launchGraph();
  }

  void launchKernels(const Job &job) {
    LaunchList(job.main, {.sizes = job.sizes.data(),
                          .inputs = addresses.data(),
                          .weights = backend.weights.data(),
                          .outputs = addresses.data() + job.inputs.size(),
                          .arena = addresses.back(),
                          .status = static_cast<abi::Status *>(status.get())})
        .enqueue(backend, stream.get());
  }

  void launchGraph() {
    gpu.check(gpu.driver.cuGraphLaunch(recent.front().graph.get(), stream.get()),
              "launch a CUDA graph");
  }

  void synchronize() {
    gpu.check(gpu.driver.cuStreamSynchronize(stream.get()), "run the model on the GPU");
  }

  const CudaBackend &backend;
  const Gpu &gpu;
  Owned<CUstream> stream;
  Owned<void *> status;
  std::vector<Buffer> buffers; // The inputs, the outputs and the arena.
  std::vector<void *> addresses;
  std::list<Recording> recent; // The latest comes first.
};

std::unique_ptr<Backend::Queue> CudaBackend::createQueue(int) const {
  return std::make_unique<CudaQueue>(*this);
}

} // namespace

std::unique_ptr<Backend> createBackend(const Executable &executable, const Driver &driver) {
  return std::make_unique<CudaBackend>(executable, driver);
}

} // namespace plait::cuda
