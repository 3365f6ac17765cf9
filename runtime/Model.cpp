#include "runtime/Model.h"

#include "runtime/Weights.h"
#include "support/Error.h"
#include "support/RunNumber.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <utility>

namespace plait {
namespace {

/// Such as " (batch = 2, seq = 600)".
std::string describeSizes(std::span<const std::string> symbols, std::span<const int64_t> sizes) {
  std::vector<std::string> values;
  for (size_t i = 0; i < symbols.size(); ++i)
    if (symbols[i] != kRunNumber && (sizes[i] != 0 || !symbols[i].starts_with("data$")))
      values.push_back(fmt::format("{} = {}", symbols[i], sizes[i]));
  return values.empty() ? "" : fmt::format(" ({})", fmt::join(values, ", "));
}

Error refusal(const Executable &executable, int64_t verdict, std::span<const int64_t> sizes) {
  return Error("{}{}", executable.messages.at(verdict - 1),
               describeSizes(executable.symbols, sizes));
}

std::vector<Callback> findCallbacks(const Executable &executable, const Callbacks &given) {
  std::vector<Callback> found;
  for (const CallbackSite &site : executable.callbacks) {
    auto callback = given.find(site.name);
    if (callback == given.end())
      throw Error("the model needs the callback '{}', which was not supplied", site.name);
    found.push_back(callback->second);
  }
  return found;
}

constexpr int64_t kNoElements[] = {0};

bool isDeferred(const TensorView &view) { return view.sizes.data() == kNoElements; }

} // namespace

const TensorView Context::kDeferred{.sizes = kNoElements};

void planSizes(const Executable &executable, abi::PlanFunction function,
               std::span<const int64_t> sizes, std::vector<int64_t> &plan) {
  size_t words = abi::FirstOutputSize;
  for (const std::vector<Port> *ports : {&executable.outputs, &executable.states})
    for (const Port &port : *ports)
      words += port.axes.size();
  plan.resize(words);
  if (int64_t verdict = function(sizes.data(), plan.data()))
    throw refusal(executable, verdict, sizes);
  auto next = plan.begin() + abi::FirstOutputSize;
  for (const Port &output : executable.outputs)
    next =
        output.isLate() ? std::fill_n(next, output.axes.size(), 0) : next + std::ssize(output.axes);
  if (*std::min_element(plan.begin(), next) < 0)
    throw Error("the model cannot run at these sizes{}", describeSizes(executable.symbols, sizes));
}

Model::Model(Executable executable, const BackendFactory &makeBackend, const Callbacks &callbacks)
    : compiled(readyToRun(std::move(executable))), code(compiled),
      plan(code.function<abi::PlanFunction>(abi::kPlanName)),
      main(code.function<abi::MainFunction>(abi::kMainName)),
      callbacks(findCallbacks(compiled, callbacks)), backend(makeBackend(compiled)) {}

Context::Context(std::shared_ptr<const Model> sharedModel, int threads)
    : model(std::move(sharedModel)), executable(model->compiled), state(executable),
      outputWords{abi::FirstOutputSize},
      reserves(executable.symbols.size() + executable.outputs.size()),
      hasLateOutputs(std::ranges::any_of(executable.outputs, &Port::isLate)) {
  if (threads < 1)
    throw Error("a context needs at least 1 thread, not {}", threads);
  queue = model->backend->createQueue(threads);
  extents.reserve(executable.inputs.size() + executable.outputs.size());
  for (const Port &output : executable.outputs)
    outputWords.push_back(outputWords.back() + output.axes.size());
}

std::vector<Tensor> Context::run(std::span<const Tensor> inputs) {
  auto create = [&](size_t i) {
    std::span<const int64_t> planned = sizesInPlan(i);
    return Tensor(executable.outputs[i].dtype, {planned.begin(), planned.end()});
  };
  planFor(inputs);
  std::vector<Tensor> outputs;
  outputViews.clear();
  outputs.reserve(executable.outputs.size());
  for (const Port &port : executable.outputs) {
    outputs.push_back(create(outputs.size()));
    outputViews.push_back(port.isLate() ? kDeferred : TensorView::of(outputs.back()));
  }
  execute(inputViews, outputViews, nullptr);
  for (size_t i = 0; i < outputs.size(); ++i)
    if (executable.outputs[i].isLate())
      collect(i, TensorView::of(outputs[i] = create(i)));
  return outputs;
}

std::vector<SharedTensor> Context::run(std::span<const TensorView> inputs, void *stream) {
  planFor(inputs);
  std::vector<SharedTensor> outputs;
  outputViews.clear();
  for (const Port &port : executable.outputs) {
    outputs.push_back(createOutput(outputs.size(), isOnGpu(inputs)));
    outputViews.push_back(port.isLate() ? kDeferred : outputs.back().view());
  }
  execute(inputs, outputViews, stream);
  for (size_t i = 0; i < outputs.size(); ++i)
    if (executable.outputs[i].isLate())
      collect(i, (outputs[i] = createOutput(i, isOnGpu(inputs))).view());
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
  checkOutputCount(executable, outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    if (const Port &port = executable.outputs[i]; !port.isLate())
      checkOutput(executable, port, outputs[i], sizesInPlan(i));
    else if (!isDeferred(outputs[i]))
      checkOutput(executable, port, outputs[i], outputs[i].sizes);
  checkOverlaps(executable, inputs, outputs, extents);
}

SharedTensor Context::createOutput(size_t output, bool isOnGpu) const {
  DType dtype = executable.outputs[output].dtype;
  return isOnGpu ? model->backend->allocate(dtype, sizesInPlan(output))
                 : allocateTensor(dtype, sizesInPlan(output), Device::Cpu);
}

std::vector<SharedTensor> Context::createOutputs(std::span<const TensorView> inputs) {
  planFor(inputs);
  std::vector<SharedTensor> outputs;
  for (size_t i = 0; i < executable.outputs.size(); ++i) {
    plannedSizes(i);
    outputs.push_back(createOutput(i, isOnGpu(inputs)));
  }
  return outputs;
}

void Context::planFor(std::span<const TensorView> inputs) {
  hasRun = false;
  bindSizes(executable, inputs, sizes);
  state.bind(sizes);
  std::ranges::replace(sizes, kUnbound, 0);
  sizes.resize(2 * sizes.size());
  planSizes(executable, model->plan, sizes, plan);
}

std::span<const int64_t> Context::sizesInPlan(size_t output) const {
  return std::span(plan).subspan(outputWords[output], executable.outputs[output].axes.size());
}

std::span<const int64_t> Context::plannedSizes(size_t output) const {
  if (const Port &port = executable.outputs[output]; port.isLate() && !hasRun)
    throw Error("the sizes of output '{}' depend on data, and only a run finds them", port.name);
  return sizesInPlan(output);
}

void Context::collect(size_t output, const TensorView &to) {
  checkOutput(executable, executable.outputs[output], to, plannedSizes(output));
  queue->copyOut(reserves[executable.symbols.size() + output].start, to);
}

void Context::completePorts(Job &job) {
  std::span<const TensorView> states = state.open(sizes, *model->backend, *queue);
  auto extend = [&](std::span<const TensorView> &ports, std::vector<TensorView> &all) {
    all.assign(ports.begin(), ports.end());
    all.insert(all.end(), states.begin(), states.end());
    ports = all;
  };
  extend(job.inputs, allInputs);
  extend(job.outputs, allOutputs);
  for (size_t i = 0; i < executable.outputs.size(); ++i)
    if (executable.outputs[i].isLate())
      allOutputs[i] = kDeferred;
}

void Context::execute(std::span<const TensorView> inputs, std::span<const TensorView> outputs,
                      void *stream) {
  const std::vector<std::string> &symbols = executable.symbols;
  if (auto number = std::ranges::find(symbols, kRunNumber); number != symbols.end())
    sizes[number - symbols.begin()] = model->runs++;
  std::span<const TensorView> denseInputs = stagedInputs.standIn(inputs);
  std::span<const TensorView> denseOutputs = stagedOutputs.standIn(outputs);
  Staging::copy(inputs, denseInputs, Direction::ToDense);
  Job job{model->main,
          sizes,
          denseInputs,
          denseOutputs,
          plan[abi::ArenaBytes],
          plan[abi::ScratchBytes],
          stream,
          services()};
  if (hasLateOutputs || !executable.states.empty())
    completePorts(job);

  failure = nullptr;
  auto [verdict, status] = queue->run(job);
  if (failure)
    std::rethrow_exception(std::exchange(failure, nullptr));
  if (status.message)
    throw Error("{}: index {} is out of range for an axis of size {}",
                executable.messages.at(status.message - 1), status.index, status.size);
  if (verdict)
    throw refusal(executable, verdict, sizes);
  hasRun = true;
  for (size_t i = 0; hasLateOutputs && i < outputs.size(); ++i)
    if (executable.outputs[i].isLate() && !isDeferred(outputs[i]))
      collect(i, denseOutputs[i]);
  state.advance(std::span(plan).subspan(outputWords.back()));
  Staging::copy(outputs, denseOutputs, Direction::FromDense);
}

} // namespace plait
