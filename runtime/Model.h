// Loads and runs compiled models:
//
//   auto model = std::make_shared<const Model>(loadExecutable("model.plait"));
//   Context context(model);
//   std::vector<Tensor> outputs = context.run(inputs);
#pragma once

#include "runtime/Backend.h"
#include "runtime/Binding.h"
#include "runtime/Callbacks.h"
#include "runtime/HostCode.h"
#include "runtime/Staging.h"
#include "runtime/State.h"
#include "runtime/cpu/ThreadCount.h"

#include <atomic>
#include <exception>

namespace plait {

/// An executable that is ready to run. It is immutable, and threads may share it.
class Model {
public:
  /// Throws Error if this machine cannot run the executable, or a callback that it needs is
  /// missing. A CPU reads the weights in place.
  explicit Model(Executable executable, const BackendFactory &makeBackend = createBackend,
                 const Callbacks &callbacks = {});

  const Executable &executable() const { return compiled; }

private:
  friend class Context;

  const Executable compiled;
  const HostCode code;
  const abi::PlanFunction plan;
  const abi::MainFunction main;
  const std::vector<Callback> callbacks; ///< For each site.
  const std::unique_ptr<Backend> backend;
  mutable std::atomic<int64_t> runs = 0;
};

/// Runs a model, one call at a time. Inputs and outputs are in the
/// order of the signature. A call throws Error on bad inputs, and the context stays usable.
class Context {
public:
  explicit Context(std::shared_ptr<const Model> model, int threads = defaultThreadCount());

  std::vector<Tensor> run(std::span<const Tensor> inputs);

  /// Fills `outputs`, which overlap neither each other nor an input, except that one may be the
  /// very input that it is tied to. If the run fails, that input is left in any state. It allocates
  /// nothing, unless these inputs need more memory than all before them.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

  /// The same for tensors in any layout, which for a GPU model may be on the GPU. Those are read
  /// and written on `stream`, where null is CUDA's legacy default. It waits for the outputs.
  void run(std::span<const TensorView> inputs, std::span<const TensorView> outputs,
           void *stream = nullptr);
  /// The same into new tensors, which are on the GPU if an input is.
  std::vector<SharedTensor> run(std::span<const TensorView> inputs, void *stream);
  /// Throws what `run` would before it touches an element.
  void check(std::span<const TensorView> inputs, std::span<const TensorView> outputs);
  /// Outputs that fit these inputs, on the GPU if an input is. They are not initialized.
  std::vector<SharedTensor> createOutputs(std::span<const TensorView> inputs);

  /// Starts the model's state anew: its buffers are zeros, and its caches are empty. A run that
  /// fails leaves a cache as it was, and any other state undefined.
  void reset() { state.reset(); }

  /// For timing a device apart from the copies to and from it. See `Backend::Queue::replay`.
  bool replay(int times) { return queue->replay(times); }

  /// For callers that allocate the outputs: checks the inputs, and then gives each output's sizes.
  /// Those of a late output are known only after a run, and until then this throws Error.
  void planFor(std::span<const TensorView> inputs);
  void planFor(std::span<const Tensor> inputs) { planFor(viewAll(inputs, inputViews)); }
  std::span<const int64_t> plannedSizes(size_t output) const;

  /// Stands for a late output in a run. `collect` then copies it to a tensor of its sizes, which
  /// must be dense if it is on the host.
  static const TensorView kDeferred;
  void collect(size_t output, const TensorView &to);

private:
  /// Memory on the device that only grows.
  struct Reserve {
    std::byte *atLeast(int64_t bytes, const Backend &backend);

    std::optional<SharedTensor> tensor;
    std::byte *start = nullptr;
  };

  std::span<const int64_t> sizesInPlan(size_t output) const;
  SharedTensor createOutput(size_t output, bool isOnGpu) const;
  void execute(std::span<const TensorView> inputs, std::span<const TensorView> outputs,
               void *stream);
  /// Adds the states to a job, and takes the late outputs from it.
  void completePorts(Job &job);

  // As `abi::Services`.
  abi::Services services();
  void reserve(const abi::Call &call, int64_t symbol, int64_t bytes, int64_t scratchBytes);
  void callBack(int64_t site, void *const *tensors, const int64_t *axes);

  std::shared_ptr<const Model> model;
  const Executable &executable;
  std::unique_ptr<Backend::Queue> queue;
  State state;
  std::vector<int64_t> sizes, plan;
  std::vector<TensorView> inputViews, outputViews, allInputs, allOutputs, callbackViews;
  Staging stagedInputs, stagedOutputs;
  std::vector<Extent> extents;
  /// Where in `plan` the sizes of each output start, and then those of the states.
  std::vector<size_t> outputWords;
  std::vector<Reserve> reserves; ///< For each symbol, and then for each output.
  std::exception_ptr failure;    ///< Of a service.
  bool hasLateOutputs, hasRun = false;
};

/// What `plait_plan` writes for these values of the symbols, which `plan` is resized to hold.
/// Throws Error if the model refuses them.
void planSizes(const Executable &executable, abi::PlanFunction function,
               std::span<const int64_t> sizes, std::vector<int64_t> &plan);

} // namespace plait
