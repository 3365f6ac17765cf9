#include "runtime/cpu/CpuBackend.h"

#include "runtime/cpu/FloatMode.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/cpu/Workspace.h"

#include <algorithm>

namespace plait {
namespace {

void listAddresses(std::span<const TensorView> tensors, std::vector<void *> &addresses) {
  addresses.resize(tensors.size());
  std::ranges::transform(tensors, addresses.begin(), &TensorView::data);
}

class CpuQueue : public Backend::Queue {
public:
  CpuQueue(std::span<void *const> weights, int threads) : weights(weights), team(threads) {}

  Outcome run(const Job &job) override {
    listAddresses(job.inputs, inputs);
    listAddresses(job.outputs, outputs);
    auto workspace = Workspace::borrow();
    scratch = &workspace->scratch;
    reserveScratch(job.scratchBytes);
    abi::Status status{};
    abi::Call call{.sizes = job.sizes.data(),
                   .inputs = inputs.data(),
                   .weights = weights.data(),
                   .outputs = outputs.data(),
                   .arena = workspace->arena.reserve(job.arenaBytes),
                   .status = &status,
                   .runtime = &team,
                   .parallel = parallel,
                   .launch = nullptr,
                   .copy = copy,
                   .read = read,
                   .services = job.services};
    FloatMode mode;
    int64_t verdict = job.main(&call);
    team.disband();
    return {verdict, status};
  }

  void reserveScratch(int64_t bytes) override {
    int64_t stride = (bytes + abi::kAlignment - 1) / abi::kAlignment * abi::kAlignment;
    team.setScratch(scratch->reserve(stride * team.limit()), stride);
  }

private:
  static void parallel(void *team, abi::CpuKernel kernel, const void *arguments, int64_t units,
                       int64_t threads) {
    static_cast<Team *>(team)->parallel(kernel, arguments, units, threads);
  }

  static void copy(void *, void *to, const void *from, int64_t bytes) {
    std::copy_n(static_cast<const std::byte *>(from), bytes, static_cast<std::byte *>(to));
  }

  static int64_t read(void *, void *to, const void *from, int64_t bytes,
                      const abi::Status *status) {
    copy(nullptr, to, from, bytes);
    return status->message ? abi::kStopped : 0;
  }

  std::span<void *const> weights;
  std::vector<void *> inputs, outputs;
  HostBuffer *scratch = nullptr; ///< During a run.
  Team team;
};

class CpuBackend : public Backend {
public:
  explicit CpuBackend(std::span<const Tensor> tensors) {
    for (const Tensor &tensor : tensors)
      weights.push_back(tensor.bytes().data());
  }

  std::unique_ptr<Queue> createQueue(int threads) const override {
    return std::make_unique<CpuQueue>(weights, threads);
  }

  SharedTensor allocate(DType dtype, std::span<const int64_t> sizes) const override {
    return Tensor(dtype, {sizes.begin(), sizes.end()});
  }

private:
  std::vector<void *> weights;
};

} // namespace

std::unique_ptr<Backend> createCpuBackend(const Executable &executable) {
  return std::make_unique<CpuBackend>(executable.weights);
}

} // namespace plait
