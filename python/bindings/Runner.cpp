#include "python/bindings/Runner.h"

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

void tieOutputs(const Executable &executable, Request &request) {
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const Port &port = executable.inputs[i];
    if (port.tiedOutput < 0)
      continue;
    nb::object &output = request.outputs[port.tiedOutput];
    if (output && !output.is(request.inputs[i]))
      throw Error("'{}' is updated in place, so `out` can only name that same array", port.name);
    if (!NdArray::of(request.inputs[i]).has(NdArray::Writeable))
      throw Error("'{}' is updated in place, but the array is read-only", port.name);
    output = request.inputs[i];
  }
}

void checkTarget(nb::handle target, const Port &port, std::span<const int64_t> sizes) {
  if (!numpy::isArray(target) || !NdArray::of(target).has(NdArray::Writeable))
    throw Error("`out` must have a writeable NumPy array for '{}'", port.name);
  const NdArray &array = NdArray::of(target);
  if (array.dtype() != port.dtype || !std::ranges::equal(array.sizes(), sizes))
    throw Error("`out` must have {}[{}] for '{}', not {}[{}]", port.dtype, fmt::join(sizes, ", "),
                port.name, array.dtype(), fmt::join(array.sizes(), ", "));
}

/// For each output, the dense array that the model's code writes: the caller's own if it can be.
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
    if (!buffers[i] || !NdArray::of(buffers[i]).isDense())
      buffers[i] = allocateResult(executable.outputs[i].dtype, context.plannedSizes(i));
  return buffers;
}

std::vector<Tensor> viewAll(std::span<const nb::object> arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (nb::handle array : arrays)
    tensors.push_back(NdArray::of(array).view());
  return tensors;
}

} // namespace

Runner::Runner(Executable executable, int threads)
    : compiled(std::move(executable)), threads(threads) {}

std::vector<nb::object> Runner::run(Request request) {
  std::vector<nb::object> dense;
  dense.reserve(request.inputs.size());
  for (nb::handle input : request.inputs)
    dense.push_back(numpy::dense(input));
  std::vector<Tensor> inputs = viewAll(dense);
  auto context = borrowContext();
  context->planFor(inputs);

  request.outputs.resize(executable().outputs.size());
  tieOutputs(executable(), request);
  std::vector<nb::object> buffers = findBuffers(executable(), *context, request);
  std::vector<Tensor> outputs = viewAll(buffers);
  {
    nb::gil_scoped_release release;
    context->run(inputs, outputs);
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (!request.outputs[i])
      request.outputs[i] = buffers[i];
    else if (!request.outputs[i].is(buffers[i]))
      numpy::copyInto(request.outputs[i], buffers[i]);
  }
  return std::move(request.outputs);
}

std::unique_ptr<Context, Runner::GiveBack> Runner::borrowContext() {
  if (!model)
    model = std::make_shared<const Model>(compiled);
  if (idle.empty())
    return {new Context(model, threads), {this}};
  Context *context = idle.back().release();
  idle.pop_back();
  return {context, {this}};
}

} // namespace plait::python
