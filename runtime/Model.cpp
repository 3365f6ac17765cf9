#include "runtime/Model.h"

#include "runtime/Weights.h"
#include "support/Error.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace plait {
namespace {

/// Such as " (batch = 2, seq = 600)".
std::string describeSizes(std::span<const std::string> symbols, std::span<const int64_t> sizes) {
  std::vector<std::string> values;
  for (size_t i = 0; i < symbols.size(); ++i)
    values.push_back(fmt::format("{} = {}", symbols[i], sizes[i]));
  return values.empty() ? "" : fmt::format(" ({})", fmt::join(values, ", "));
}

Error refusal(const Executable &executable, int64_t verdict, std::span<const int64_t> sizes) {
  return Error("{}{}", executable.messages.at(verdict - 1),
               describeSizes(executable.symbols, sizes));
}

} // namespace

void planSizes(const Executable &executable, abi::PlanFunction function,
               std::span<const int64_t> sizes, std::vector<int64_t> &plan) {
  size_t words = abi::FirstOutputSize;
  for (const Port &output : executable.outputs)
    words += output.axes.size();
  plan.resize(words);
  if (int64_t verdict = function(sizes.data(), plan.data()))
    throw refusal(executable, verdict, sizes);
  if (std::ranges::min(plan) < 0)
    throw Error("the model cannot run at these sizes{}", describeSizes(executable.symbols, sizes));
}

Model::Model(Executable executable, const BackendFactory &makeBackend)
    : compiled(readyToRun(std::move(executable))), code(compiled),
      plan(code.function<abi::PlanFunction>(abi::kPlanName)),
      main(code.function<abi::MainFunction>(abi::kMainName)), backend(makeBackend(compiled)) {}

Context::Context(std::shared_ptr<const Model> sharedModel, int threads)
    : model(std::move(sharedModel)) {
  if (threads < 1)
    throw Error("a context needs at least 1 thread, not {}", threads);
  queue = model->backend->createQueue(threads);
  extents.reserve(model->compiled.inputs.size() + model->compiled.outputs.size());
  size_t word = abi::FirstOutputSize;
  for (const Port &output : model->compiled.outputs) {
    outputWords.push_back(word);
    word += output.axes.size();
  }
}

std::vector<Tensor> Context::run(std::span<const Tensor> inputs) {
  planFor(inputs);
  std::vector<Tensor> outputs;
  for (const Port &port : model->compiled.outputs) {
    std::span<const int64_t> planned = plannedSizes(outputs.size());
    outputs.emplace_back(port.dtype, std::vector(planned.begin(), planned.end()));
  }
  execute(inputViews, viewAll(outputs, outputViews), nullptr);
  return outputs;
}

void Context::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  run(viewAll(inputs, inputViews), viewAll(outputs, outputViews));
}

void Context::run(std::span<const TensorView> inputs, std::span<const TensorView> outputs,
                  void *stream) {
  check(inputs, outputs);
  execute(inputs, outputs, stream);
}

void Context::check(std::span<const TensorView> inputs, std::span<const TensorView> outputs) {
  planFor(inputs);
  const std::vector<Port> &ports = model->compiled.outputs;
  checkOutputCount(model->compiled, outputs.size());
  for (size_t i = 0; i < ports.size(); ++i)
    checkOutput(model->compiled, ports[i], outputs[i], plannedSizes(i));
  checkOverlaps(model->compiled, inputs, outputs, extents);
}

std::vector<SharedTensor> Context::createOutputs(std::span<const TensorView> inputs) {
  planFor(inputs);
  std::vector<SharedTensor> outputs;
  bool staysOnGpu = isOnGpu(inputs);
  for (const Port &port : model->compiled.outputs) {
    std::span<const int64_t> planned = plannedSizes(outputs.size());
    outputs.push_back(staysOnGpu ? model->backend->allocate(port.dtype, planned)
                                 : allocateTensor(port.dtype, planned, Device::Cpu));
  }
  return outputs;
}

void Context::planFor(std::span<const TensorView> inputs) {
  bindSizes(model->compiled, inputs, sizes);
  planSizes(model->compiled, model->plan, sizes, plan);
}

std::span<const int64_t> Context::plannedSizes(size_t output) const {
  return std::span(plan).subspan(outputWords[output], model->compiled.outputs[output].axes.size());
}

void Context::execute(std::span<const TensorView> inputs, std::span<const TensorView> outputs,
                      void *stream) {
  Job job{model->main,
          sizes,
          stagedInputs.standIn(inputs),
          stagedOutputs.standIn(outputs),
          plan[abi::ArenaBytes],
          plan[abi::ScratchBytes],
          stream};
  Staging::copy(inputs, job.inputs, Direction::ToDense);
  auto [verdict, status] = queue->run(job);
  if (status.message)
    throw Error("{}: index {} is out of range for an axis of size {}",
                model->compiled.messages.at(status.message - 1), status.index, status.size);
  if (verdict)
    throw refusal(model->compiled, verdict, sizes);
  Staging::copy(outputs, job.outputs, Direction::FromDense);
}

} // namespace plait
