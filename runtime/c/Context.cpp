#include "runtime/c/Handles.h"
#include "runtime/cpu/Workspace.h"

#include <algorithm>

using namespace plait;
using namespace plait::c;

struct plait_context { // NOLINT(readability-identifier-naming)
  plait_context(plait_model &model, const plait_context_options &options)
      : executable(model.model->executable()),
        context(model.model, threadsOr(options.threads, defaultThreadCount)) {}

  const Executable &executable;
  Context context;
  std::vector<TensorView> inputs, outputs;
  std::atomic_flag isInUse;
};

namespace {

/// The body of a C function that has the context to itself, with `inputs` filled in.
plait_status *use(plait_context *handle, plait_tensor *const *inputs, size_t count, auto body) {
  return guard([&] {
    plait_context &context = require(handle, "context");
    if (context.isInUse.test_and_set(std::memory_order_acquire))
      throw StateError("the context is in use; give each thread its own");
    plait_status *failure = guard([&] {
      viewAll(inputs, count, "inputs", context.inputs);
      body(context);
    });
    context.isInUse.clear(std::memory_order_release);
    return failure;
  });
}

/// Hands the tensors that `create` gives to the caller.
void handOver(plait_context &context, plait_tensor **outputs, size_t count, auto create) {
  std::span results = requireArray(outputs, count, "outputs");
  checkOutputCount(context.executable, count);
  std::vector<Ref<plait_tensor>> handles;
  for (SharedTensor &tensor : create())
    handles.push_back(Ref<plait_tensor>::adopt(new plait_tensor(std::move(tensor))));
  std::ranges::transform(handles, results.begin(), &Ref<plait_tensor>::leak);
}

} // namespace

plait_status *plait_context_create(plait_model *model, const plait_context_options *options,
                                   plait_context **context) {
  return guard([&] {
    require(context, "context");
    *context = new plait_context(require(model, "model"), readOptions(options));
  });
}

void plait_context_destroy(plait_context *context) { delete context; }

plait_status *plait_context_reset(plait_context *context) {
  return use(context, nullptr, 0, [](plait_context &own) { own.context.reset(); });
}

plait_status *plait_context_run(plait_context *context, plait_tensor *const *inputs,
                                size_t inputCount, plait_tensor **outputs, size_t outputCount,
                                void *stream) {
  return use(context, inputs, inputCount, [&](plait_context &own) {
    handOver(own, outputs, outputCount, [&] { return own.context.run(own.inputs, stream); });
  });
}

plait_status *plait_context_run_into(plait_context *context, plait_tensor *const *inputs,
                                     size_t inputCount, plait_tensor *const *outputs,
                                     size_t outputCount, void *stream) {
  return use(context, inputs, inputCount, [&](plait_context &own) {
    own.context.run(own.inputs, viewAll(outputs, outputCount, "outputs", own.outputs), stream);
  });
}

plait_status *plait_context_create_outputs(plait_context *context, plait_tensor *const *inputs,
                                           size_t inputCount, plait_tensor **outputs,
                                           size_t outputCount) {
  return use(context, inputs, inputCount, [&](plait_context &own) {
    handOver(own, outputs, outputCount, [&] { return own.context.createOutputs(own.inputs); });
  });
}

plait_status *plait_context_output_sizes(plait_context *context, plait_tensor *const *inputs,
                                         size_t inputCount, size_t output, int64_t *sizes,
                                         size_t rank) {
  return use(context, inputs, inputCount, [&](plait_context &own) {
    const std::vector<Port> &ports = own.executable.outputs;
    if (output >= ports.size())
      throw Error("the model has {} outputs, and none at position {}", ports.size(), output);
    if (rank != ports[output].axes.size())
      throw Error("output '{}' has rank {}, not {}", ports[output].name, ports[output].axes.size(),
                  rank);
    own.context.planFor(own.inputs);
    std::ranges::copy(own.context.plannedSizes(output), requireArray(sizes, rank, "sizes").begin());
  });
}

void plait_runtime_trim(void) { Workspace::releaseIdle(); }
