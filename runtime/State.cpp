#include "runtime/State.h"

#include "runtime/Binding.h"
#include "support/Error.h"

#include <algorithm>

namespace plait {
namespace {

bool isLength(const Port &state) { return state.tiedOutput < 0; }

} // namespace

State::State(const Executable &executable) : executable(executable) {
  const std::vector<std::string> &symbols = executable.symbols;
  for (const Port &port : executable.states) {
    Held &state = held.emplace_back();
    for (const Axis &axis : port.axes) {
      state.sizes.push_back(std::max<int64_t>(axis.size, 0));
      state.symbols.push_back(std::ranges::find(symbols, axis.symbol) - symbols.begin());
    }
    views.push_back({.dtype = port.dtype, .sizes = state.sizes});
  }
}

void State::bind(std::span<int64_t> sizes) const {
  for (size_t i = 0; i < held.size(); ++i) {
    const Port &port = executable.states[i];
    for (size_t axis = 0; axis < port.axes.size(); ++axis) {
      if (port.axes[axis].size >= 0 || (isFresh && !isLength(port)))
        continue;
      int64_t own = held[i].sizes[axis], &size = sizes[held[i].symbols[axis]];
      if (size != kUnbound && size != own)
        throw Error("the size '{}' is {} in the inputs, but {} in the model's state; reset it to "
                    "start anew",
                    port.axes[axis].symbol, size, own);
      size = own;
    }
  }
}

std::span<const TensorView> State::open(std::span<const int64_t> sizes, const Backend &backend,
                                        Backend::Queue &queue) {
  for (size_t i = 0; isFresh && i < held.size(); ++i) {
    const Port &port = executable.states[i];
    if (isLength(port))
      continue;
    auto &[own, symbols, tensor] = held[i];
    for (size_t axis = 0; axis < own.size(); ++axis)
      if (port.axes[axis].size < 0)
        own[axis] = sizes[symbols[axis]];
    if (!tensor || !std::ranges::equal(tensor->view().sizes, own))
      tensor = backend.allocate(port.dtype, own);
    views[i] = tensor->view();
    queue.clear(views[i]);
  }
  return views;
}

void State::advance(std::span<const int64_t> planned) {
  for (Held &state : held) {
    std::ranges::copy(planned.first(state.sizes.size()), state.sizes.begin());
    planned = planned.subspan(state.sizes.size());
  }
  isFresh = false;
}

void State::reset() {
  for (size_t i = 0; i < held.size(); ++i)
    if (isLength(executable.states[i]))
      held[i].sizes.front() = 0;
  isFresh = true;
}

} // namespace plait
