#include "runtime/cpu/CpuBackend.h"

#include "runtime/cpu/Workspace.h"

#include <algorithm>

namespace plait {
namespace {

void listAddresses(std::span<const Tensor> tensors, std::vector<void *> &addresses) {
  addresses.clear();
  for (const Tensor &tensor : tensors)
    addresses.push_back(tensor.bytes().data());
}

class CpuQueue : public Backend::Queue {
public:
  CpuQueue(std::span<const Tensor> weightTensors, int threads) : threads(threads) {
    listAddresses(weightTensors, weights);
  }

  Outcome run(const Job &job) override {
    listAddresses(job.inputs, inputs);
    listAddresses(job.outputs, outputs);
    auto workspace = Workspace::borrow(threads);
    auto &[pool, arena, scratch] = *workspace;
    int64_t stride = (job.scratchBytes + abi::kAlignment - 1) / abi::kAlignment * abi::kAlignment;
    pool.setScratch(scratch.reserve(stride * pool.size()), stride);
    abi::Status status{};
    abi::Call call{.sizes = job.sizes.data(),
                   .inputs = inputs.data(),
                   .weights = weights.data(),
                   .outputs = outputs.data(),
                   .arena = arena.reserve(job.arenaBytes),
                   .status = &status,
                   .runtime = &pool,
                   .parallel = parallel,
                   .launch = nullptr,
                   .copy = copy,
                   .decide = decide};
    int64_t verdict = job.main(&call);
    return {verdict, status};
  }

private:
  static void parallel(void *pool, abi::CpuKernel kernel, const void *arguments, int64_t units,
                       int64_t threads) {
    static_cast<ThreadPool *>(pool)->parallel(kernel, arguments, units, threads);
  }

  static void copy(void *, void *to, const void *from, int64_t bytes) {
    std::copy_n(static_cast<const std::byte *>(from), bytes, static_cast<std::byte *>(to));
  }

  static int64_t decide(void *, const void *condition, const abi::Status *status) {
    return status->message ? abi::kStopped : *static_cast<const uint8_t *>(condition) != 0;
  }

  int threads;
  std::vector<void *> inputs, weights, outputs;
};

class CpuBackend : public Backend {
public:
  explicit CpuBackend(std::span<const Tensor> weights) : weights(weights) {}

  std::unique_ptr<Queue> createQueue(int threads) const override {
    return std::make_unique<CpuQueue>(weights, threads);
  }

private:
  std::span<const Tensor> weights;
};

} // namespace

std::unique_ptr<Backend> createCpuBackend(const Executable &executable) {
  return std::make_unique<CpuBackend>(executable.weights);
}

} // namespace plait
