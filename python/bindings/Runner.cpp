#include "python/bindings/Runner.h"

#include "python/bindings/Exchange.h"
#include "python/bindings/NumPy.h"
#include "python/bindings/Overlap.h"
#include "python/bindings/ResultPool.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace plait::python {
namespace {

using numpy::NdArray;

/// Every array that a call touches, to find the outputs that cannot be written in place.
class Accesses {
public:
  Accesses(const Executable &executable, const Request &request) {
    std::vector<bool> isTied(request.outputs.size());
    for (size_t i = 0; i < request.inputs.size(); ++i) {
      const Port &port = executable.inputs[i];
      add(request.inputs[i],
          {&port, port.tiedOutput, port.tiedOutput >= 0 && !request.allowsOverlap});
      if (port.tiedOutput >= 0)
        isTied[port.tiedOutput] = true;
    }
    for (int64_t i = 0; i < std::ssize(request.outputs); ++i)
      if (request.outputs[i] && !isTied[i])
        add(request.outputs[i], {&executable.outputs[i], i});
    for (nb::handle array : request.captured)
      add(array, {});
  }

  /// The outputs that lie among other arrays. Throws Error if the result would then depend on the
  /// order of reads and writes.
  std::vector<int64_t> findCrowdedOutputs() const {
    std::vector<int64_t> outputs;
    std::vector<bool> crowded = findCrowded(arrays);
    for (size_t i = 0; i < uses.size(); ++i) {
      if (!crowded[i] || uses[i].output < 0)
        continue;
      outputs.push_back(uses[i].output);
      for (size_t j = 0; j < uses.size(); ++j)
        if (j != i && crowded[j] && (uses[i].mustBeAlone || uses[j].output >= 0) &&
            shareMemory(arrays[i], arrays[j]))
          throw Error("{} is written to and shares memory with {}; pass a copy of one of them",
                      uses[i].describe(), uses[j].describe());
    }
    return outputs;
  }

private:
  struct Use {
    const Port *port = nullptr;
    int64_t output = -1; ///< That is written to the array.
    bool mustBeAlone = false;

    std::string describe() const {
      return port ? fmt::format("'{}'", port->name)
                  : "an array that the function reaches through a global, a closure or an object";
    }
  };

  void add(nb::handle array, Use use) {
    arrays.push_back(array);
    uses.push_back(use);
  }

  std::vector<nb::handle> arrays;
  std::vector<Use> uses;
};

/// The view of a NumPy array has no strides.
TensorView viewOf(nb::handle array) {
  const SharedTensor *tensor = asTensor(array);
  return tensor ? tensor->view() : NdArray::of(array).view();
}

/// Another library's array is borrowed anew each time.
bool isSameArray(nb::handle a, nb::handle b) {
  auto stridesOf = [](nb::handle x) {
    return asTensor(x) ? asTensor(x)->strides() : NdArray::of(x).strides();
  };
  TensorView x = viewOf(a), y = viewOf(b);
  return x.data == y.data && x.dtype == y.dtype && std::ranges::equal(x.sizes, y.sizes) &&
         std::ranges::equal(stridesOf(a), stridesOf(b));
}

nb::object borrowTarget(nb::handle target, const Port &port, void *stream) {
  if (numpy::isArray(target))
    return nb::borrow(target);
  if (!nb::hasattr(target, "__dlpack__"))
    throw Error("`out` must have a writeable array for '{}'", port.name);
  return borrowArray(target, stream);
}

void tieOutputs(const Executable &executable, Request &request) {
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const Port &port = executable.inputs[i];
    if (port.tiedOutput < 0)
      continue;
    nb::object &output = request.outputs[port.tiedOutput];
    if (output && !isSameArray(output, request.inputs[i]))
      throw Error("'{}' is updated in place, so `out` can only name that same array", port.name);
    if (viewOf(request.inputs[i]).isReadOnly)
      throw Error("'{}' is updated in place, but the array is read-only", port.name);
    output = request.inputs[i];
  }
}

void checkTarget(nb::handle target, const Port &port, std::span<const int64_t> sizes) {
  TensorView array = viewOf(target);
  if (array.isReadOnly)
    throw Error("`out` must have a writeable array for '{}'", port.name);
  if (array.dtype != port.dtype || !std::ranges::equal(array.sizes, sizes))
    throw Error("`out` must have {}[{}] for '{}', not {}[{}]", port.dtype, fmt::join(sizes, ", "),
                port.name, array.dtype, fmt::join(array.sizes, ", "));
}

/// For each output, the dense array that the model's code writes: the caller's own if it can be.
/// It is null for a late output.
std::vector<nb::object> findBuffers(const Executable &executable, const Context &context,
                                    const Request &request) {
  std::vector<nb::object> buffers = request.outputs;
  for (size_t i = 0; i < buffers.size(); ++i)
    if (buffers[i])
      checkTarget(buffers[i], executable.outputs[i], context.plannedSizes(i));
  if (std::ranges::any_of(buffers, &nb::object::is_valid))
    for (int64_t output : Accesses(executable, request).findCrowdedOutputs())
      buffers[output].reset();
  for (size_t i = 0; i < buffers.size(); ++i)
    if (!executable.outputs[i].isLate() && (!buffers[i] || !NdArray::of(buffers[i]).isDense()))
      buffers[i] = allocateResult(executable.outputs[i].dtype, context.plannedSizes(i));
  return buffers;
}

std::vector<TensorView> viewAll(std::span<const nb::object> arrays) {
  std::vector<TensorView> views;
  views.reserve(arrays.size());
  for (nb::handle array : arrays)
    views.push_back(array ? viewOf(array) : Context::kDeferred);
  return views;
}

/// The runtime reads a tensor on a GPU in any layout.
std::vector<nb::object> makeDense(std::vector<nb::object> arrays) {
  for (nb::object &array : arrays)
    if (array && !asTensor(array) && !NdArray::of(array).isDense())
      array = numpy::dense(array);
  return arrays;
}

/// Runs the model, and then has `allocate` make the late outputs, which `buffers` lack.
void runInto(Context &context, std::span<const TensorView> inputs, std::span<nb::object> buffers,
             void *stream, auto allocate) {
  std::vector<TensorView> outputs = viewAll(buffers);
  {
    nb::gil_scoped_release release;
    context.run(inputs, outputs, stream);
  }
  for (size_t i = 0; i < buffers.size(); ++i)
    if (!buffers[i])
      context.collect(i, viewOf(buffers[i] = allocate(i)));
}

void copyBack(std::span<nb::object> outputs, std::span<nb::object> buffers) {
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (!outputs[i])
      outputs[i] = std::move(buffers[i]);
    else if (!outputs[i].is(buffers[i]))
      numpy::copyInto(outputs[i], buffers[i]);
  }
}

} // namespace

Runner::Runner(Executable executable, std::optional<int> threads, Callbacks callbacks)
    : compiled(std::move(executable)), threads(threads), callbacks(std::move(callbacks)) {
  if (threads.value_or(1) < 1)
    throw Error("a model needs at least 1 thread, not {}", *threads);
}

std::vector<nb::object> Runner::run(Request request) {
  if (request.inputs.size() != compiled.inputs.size() ||
      request.outputs.size() > compiled.outputs.size())
    throw Error("the model has {} inputs and {} outputs", compiled.inputs.size(),
                compiled.outputs.size());
  std::vector<nb::object> given = request.outputs;
  for (size_t i = 0; i < given.size(); ++i)
    if (given[i])
      request.outputs[i] = borrowTarget(given[i], compiled.outputs[i], request.stream);
  auto isOnGpu = [](nb::handle array) { return array && asTensor(array); };
  bool usesGpu =
      std::ranges::any_of(request.inputs, isOnGpu) || std::ranges::any_of(request.outputs, isOnGpu);
  request.outputs.resize(compiled.outputs.size());
  tieOutputs(compiled, request);
  usesGpu ? runOnGpu(request) : runOnHost(request);
  for (size_t i = 0; i < given.size(); ++i)
    if (given[i])
      request.outputs[i] = given[i];
  return std::move(request.outputs);
}

void Runner::runOnHost(Request &request) {
  std::vector<nb::object> dense = makeDense(request.inputs);
  std::vector<TensorView> inputs = viewAll(dense);
  auto context = borrowContext();
  context->planFor(inputs);
  std::vector<nb::object> buffers = findBuffers(compiled, *context, request);
  runInto(*context, inputs, buffers, request.stream, [&](size_t i) {
    return allocateResult(compiled.outputs[i].dtype, context->plannedSizes(i));
  });
  copyBack(request.outputs, buffers);
}

/// Some arrays may still be on the host. The runtime refuses outputs that overlap anything.
void Runner::runOnGpu(Request &request) {
  std::vector<nb::object> dense = makeDense(request.inputs), buffers = request.outputs;
  std::vector<TensorView> inputs = viewAll(dense);
  auto context = borrowContext();
  context->planFor(inputs);
  auto allocate = [&](size_t i) {
    return nb::cast(
        allocateTensor(compiled.outputs[i].dtype, context->plannedSizes(i), compiled.device));
  };
  for (size_t i = 0; i < buffers.size(); ++i)
    if (buffers[i])
      checkTarget(buffers[i], compiled.outputs[i], context->plannedSizes(i));
    else if (!compiled.outputs[i].isLate())
      buffers[i] = allocate(i);
  buffers = makeDense(std::move(buffers));
  runInto(*context, inputs, buffers, request.stream, allocate);
  copyBack(request.outputs, buffers);
}

std::shared_ptr<Runner> Runner::fresh() {
  if (!model)
    open();
  std::shared_ptr<Runner> other = with(compiled);
  other->model = model;
  return other;
}

std::unique_ptr<Context, Runner::GiveBack> Runner::borrowContext() {
  if (!model)
    model = std::make_shared<const Model>(compiled, createBackend, callbacks);
  if (idle.empty()) {
    if (hasContext && !compiled.states.empty())
      throw Error("the model keeps state and is in use; give each thread its own `model.fresh()`");
    idle.push_back(std::make_unique<Context>(model, threadCount()));
    hasContext = true;
  }
  Context *context = idle.back().release();
  idle.pop_back();
  return {context, {this}};
}

} // namespace plait::python
