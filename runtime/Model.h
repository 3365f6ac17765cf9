// Loads and runs compiled models:
//
//   auto model = std::make_shared<const Model>(loadExecutable("model.plait"));
//   Context context(model);
//   std::vector<Tensor> outputs = context.run(inputs);
#pragma once

#include "runtime/Backend.h"
#include "runtime/Binding.h"
#include "runtime/HostCode.h"
#include "runtime/Staging.h"
#include "runtime/cpu/ThreadCount.h"

namespace plait {

/// An executable that is ready to run. It is immutable, and threads may share it.
class Model {
public:
  /// Throws Error if this machine cannot run the executable. A CPU reads the weights in place.
  explicit Model(Executable executable, const BackendFactory &makeBackend = createBackend);

  const Executable &executable() const { return compiled; }

private:
  friend class Context;

  const Executable compiled;
  const HostCode code;
  const abi::PlanFunction plan;
  const abi::MainFunction main;
  const std::unique_ptr<Backend> backend;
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
  /// Throws what `run` would before it touches an element.
  void check(std::span<const TensorView> inputs, std::span<const TensorView> outputs);
  /// Outputs that fit these inputs, on the GPU if an input is. They are not initialized.
  std::vector<SharedTensor> createOutputs(std::span<const TensorView> inputs);

  /// For timing a device apart from the copies to and from it. See `Backend::Queue::replay`.
  bool replay(int times) { return queue->replay(times); }

  /// For callers that allocate the outputs: checks the inputs, and then gives each output's sizes.
  void planFor(std::span<const TensorView> inputs);
  void planFor(std::span<const Tensor> inputs) { planFor(viewAll(inputs, inputViews)); }
  std::span<const int64_t> plannedSizes(size_t output) const;

private:
  void execute(std::span<const TensorView> inputs, std::span<const TensorView> outputs,
               void *stream);

  std::shared_ptr<const Model> model;
  std::unique_ptr<Backend::Queue> queue;
  std::vector<int64_t> sizes, plan;
  std::vector<TensorView> inputViews, outputViews;
  Staging stagedInputs, stagedOutputs;
  std::vector<Extent> extents;
  std::vector<size_t> outputWords; ///< Where in `plan` the sizes of each output start.
};

/// What `plait_plan` writes for these values of the symbols, which `plan` is resized to hold.
/// Throws Error if the model refuses them.
void planSizes(const Executable &executable, abi::PlanFunction function,
               std::span<const int64_t> sizes, std::vector<int64_t> &plan);

} // namespace plait
