#include "runtime/Binding.h"

#include "support/Error.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <ranges>

namespace plait {
namespace {

/// The compiler's proofs about sizes count on this bound, `Expr::kLargestSize`.
constexpr int64_t kLargestSize = int64_t{1} << 40;

bool fits(const TensorView &tensor, const Port &port) {
  auto fitsAxis = [](int64_t size, const Axis &axis) {
    return axis.size < 0 ? size <= kLargestSize : size == axis.size;
  };
  return tensor.dtype == port.dtype && std::ranges::equal(tensor.sizes, port.axes, fitsAxis);
}

void checkDevice(const Executable &executable, const Port &port, const TensorView &tensor) {
  if (tensor.device != Device::Cpu && executable.device == Device::Cpu)
    throw Error("'{}' is on a GPU, and the model was compiled for a CPU", port.name);
}

/// The first place where `symbol` appears.
std::string describeBinder(std::span<const Port> ports, const std::string &symbol) {
  auto hasSymbol = [&](const Port &port) {
    return std::ranges::count(port.axes, symbol, &Axis::symbol) > 0;
  };
  const Port &port = *std::ranges::find_if(ports, hasSymbol);
  return fmt::format("axis {} of input '{}'",
                     std::ranges::find(port.axes, symbol, &Axis::symbol) - port.axes.begin(),
                     port.name);
}

} // namespace

std::string describeType(const Port &port) {
  auto describeAxis = [](const Axis &axis) {
    return axis.size < 0 ? axis.symbol : std::to_string(axis.size);
  };
  return fmt::format("{}[{}]", port.dtype,
                     fmt::join(port.axes | std::views::transform(describeAxis), ", "));
}

std::string describeType(const TensorView &tensor) {
  return fmt::format("{}[{}]", tensor.dtype, fmt::join(tensor.sizes, ", "));
}

std::string describeNames(std::span<const Port> ports) {
  if (ports.empty())
    return "none";
  return fmt::format("'{}'", fmt::join(ports | std::views::transform(&Port::name), "', '"));
}

std::vector<Tensor> orderInputs(const Executable &executable, const NamedTensors &inputs) {
  for (const std::string &name : std::views::keys(inputs))
    if (!std::ranges::count(executable.inputs, name, &Port::name))
      throw Error("the model has no input '{}'; it has {}", name, describeNames(executable.inputs));
  std::vector<Tensor> ordered;
  for (const Port &port : executable.inputs) {
    auto input = inputs.find(port.name);
    if (input == inputs.end())
      throw Error("input '{}' is missing; it must be {}", port.name, describeType(port));
    ordered.push_back(input->second);
  }
  return ordered;
}

std::span<const TensorView> viewAll(std::span<const Tensor> tensors,
                                    std::vector<TensorView> &views) {
  views.resize(tensors.size());
  std::ranges::transform(tensors, views.begin(), TensorView::of);
  return views;
}

void bindSizes(const Executable &executable, std::span<const Tensor> inputs,
               std::vector<int64_t> &sizes) {
  std::vector<TensorView> views;
  bindSizes(executable, viewAll(inputs, views), sizes);
}

void bindSizes(const Executable &executable, std::span<const TensorView> inputs,
               std::vector<int64_t> &sizes) {
  if (inputs.size() != executable.inputs.size())
    throw Error("the model takes {} inputs, not {}", executable.inputs.size(), inputs.size());
  const std::vector<std::string> &symbols = executable.symbols;
  sizes.assign(symbols.size(), kUnbound);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port &port = executable.inputs[i];
    checkDevice(executable, port, inputs[i]);
    if (!fits(inputs[i], port))
      throw Error("input '{}' must be {}, not {}", port.name, describeType(port),
                  describeType(inputs[i]));
    for (size_t axis = 0; axis < port.axes.size(); ++axis) {
      if (port.axes[axis].size >= 0)
        continue;
      const std::string &symbol = port.axes[axis].symbol;
      int64_t &bound = sizes.at(std::ranges::find(symbols, symbol) - symbols.begin());
      int64_t size = inputs[i].sizes[axis];
      if (bound != kUnbound && bound != size)
        throw Error("the size '{}' is {} on {}, but {} on axis {} of input '{}'", symbol, bound,
                    describeBinder(executable.inputs, symbol), size, axis, port.name);
      bound = size;
    }
  }
}

void checkOutputCount(const Executable &executable, size_t count) {
  if (count != executable.outputs.size())
    throw Error("the model has {} outputs, not {}", executable.outputs.size(), count);
}

void checkOutput(const Executable &executable, const Port &port, const TensorView &output,
                 std::span<const int64_t> planned) {
  checkDevice(executable, port, output);
  if (output.dtype != port.dtype || !std::ranges::equal(output.sizes, planned))
    throw Error("output '{}' must be {}, not {}", port.name,
                describeType(TensorView{.dtype = port.dtype, .sizes = planned}),
                describeType(output));
  if (output.isReadOnly)
    throw Error("output '{}' is read-only", port.name);
  if (output.strides && output.mayOverlapItself())
    throw Error("the strides of output '{}' make its elements share memory", port.name);
}

void checkOverlaps(const Executable &executable, std::span<const TensorView> inputs,
                   std::span<const TensorView> outputs, std::vector<Extent> &extents) {
  extents.clear();
  auto add = [&](const TensorView &tensor, const Port &port, bool isOutput) {
    if (auto [begin, end] = tensor.extent(); begin < end)
      extents.push_back({begin, end, &port, isOutput});
  };
  for (size_t i = 0; i < inputs.size(); ++i)
    if (int64_t tied = executable.inputs[i].tiedOutput;
        tied < 0 || outputs[tied].data != inputs[i].data)
      add(inputs[i], executable.inputs[i], false);
  for (size_t i = 0; i < outputs.size(); ++i)
    add(outputs[i], executable.outputs[i], true);

  std::ranges::sort(extents, {}, &Extent::begin);
  auto describe = [](const Extent &extent) {
    return fmt::format("{} '{}'", extent.isOutput ? "output" : "input", extent.port->name);
  };
  Extent furthest{};
  for (const Extent &next : extents) {
    if (next.begin < furthest.end && (next.isOutput || furthest.isOutput))
      throw Error("{} shares memory with {}", describe(next), describe(furthest));
    furthest = next.end > furthest.end ? next : furthest;
  }
}

} // namespace plait
