// What a context does for the host code in the middle of a run.
#include "runtime/Model.h"

#include <algorithm>

namespace plait {

std::byte *Context::Reserve::atLeast(int64_t bytes, const Backend &backend) {
  int64_t held = tensor ? tensor->view().sizes.front() : 0;
  if (held < bytes + abi::kAlignment) {
    tensor.reset();
    tensor = backend.allocate(DType::U8, {{std::max(bytes, held + held / 4) + abi::kAlignment}});
    start = tensor->view().data;
    start += -reinterpret_cast<uintptr_t>(start) % abi::kAlignment;
  }
  return start;
}

abi::Services Context::services() {
  // No exception may pass through the host code.
  static constexpr auto kGuarded = [](const abi::Call *call, auto work) -> int64_t {
    auto &context = *static_cast<Context *>(call->services.context);
    try {
      work(context);
      return 0;
    } catch (...) {
      context.failure = std::current_exception();
      return abi::kStopped;
    }
  };
  return {this,
          [](const abi::Call *call, auto... words) {
            return kGuarded(call, [&](Context &context) { context.reserve(*call, words...); });
          },
          [](const abi::Call *call, auto... words) {
            return kGuarded(call, [&](Context &context) { context.callBack(words...); });
          }};
}

void Context::reserve(const abi::Call &call, int64_t symbol, int64_t bytes, int64_t scratchBytes) {
  size_t symbols = executable.symbols.size();
  auto addressOf = [](const void *pointer) { return reinterpret_cast<intptr_t>(pointer); };
  sizes[symbols + symbol] =
      addressOf(reserves[symbol].atLeast(bytes, *model->backend)) - addressOf(call.arena);
  queue->reserveScratch(scratchBytes);
  model->plan(sizes.data(), plan.data());
  for (size_t i = 0; i < executable.outputs.size(); ++i)
    if (const Port &port = executable.outputs[i]; port.lateSymbol == symbol)
      call.outputs[i] = reserves[symbols + i].atLeast(
          countElements(sizesInPlan(i)) * bytesOf(port.dtype), *model->backend);
}

void Context::callBack(int64_t site, void *const *tensors, const int64_t *axes) {
  const auto &[name, config, inputs, outputs] = executable.callbacks[site];
  callbackViews.clear();
  for (const std::vector<Port> *ports : {&inputs, &outputs})
    for (const Port &port : *ports) {
      callbackViews.push_back({.data = static_cast<std::byte *>(*tensors++),
                               .dtype = port.dtype,
                               .sizes = {axes, port.axes.size()},
                               .device = executable.device,
                               .isReadOnly = ports == &inputs});
      axes += port.axes.size();
    }
  std::span<const TensorView> all = callbackViews;
  model->callbacks[site]({config, all.first(inputs.size()), all.subspan(inputs.size())});
}

} // namespace plait
