#include "runtime/c/Handles.h"

#include "runtime/DLPack.h"

namespace plait::c {

std::span<plait_tensor *const> requireTensors(plait_tensor *const *tensors, size_t count,
                                              const char *name) {
  std::span handles = requireArray(tensors, count, name);
  for (size_t i = 0; i < count; ++i)
    if (!handles[i])
      throw Error("`{}[{}]` is null", name, i);
  return handles;
}

std::span<const TensorView> viewAll(plait_tensor *const *tensors, size_t count, const char *name,
                                    std::vector<TensorView> &views) {
  views.clear();
  for (const plait_tensor *tensor : requireTensors(tensors, count, name))
    views.push_back(tensor->shared.view());
  return views;
}

Signature::Signature(const Executable &executable) {
  for (const std::vector<Port> *side : {&executable.inputs, &executable.outputs})
    for (const Port &port : *side) {
      sizes.emplace_back();
      symbols.emplace_back();
      for (const Axis &axis : port.axes) {
        sizes.back().push_back(axis.size);
        symbols.back().push_back(axis.size < 0 ? axis.symbol.c_str() : "");
      }
      ports.push_back({port.name.c_str(), toDLPack(port.dtype), port.axes.size(),
                       sizes.back().data(), symbols.back().data(), port.tiedOutput});
    }
  size_t inputs = executable.inputs.size();
  view = {toDLPack(executable.device), ports.data(), inputs, ports.data() + inputs,
          ports.size() - inputs};
}

Callbacks readFunctions(const plait_function *functions, size_t count) {
  Callbacks callbacks;
  for (const plait_function &function : requireArray(functions, count, "functions")) {
    require(function.run, "run");
    auto call = [run = function.run, data = function.data](const CallbackArguments &given) {
      std::vector<DLTensor> tensors;
      for (std::span<const TensorView> side : {given.inputs, given.outputs})
        for (const TensorView &view : side)
          tensors.push_back({view.data, toDLPack(view.device),
                             static_cast<int32_t>(view.sizes.size()), toDLPack(view.dtype),
                             const_cast<int64_t *>(view.sizes.data()), nullptr, 0});
      size_t inputs = given.inputs.size();
      plait_call arguments{given.config.c_str(), tensors.data(), inputs, tensors.data() + inputs,
                           given.outputs.size()};
      if (plait_status *status = run(data, &arguments))
        throw CallersFailure{Failure::adopt(status)};
    };
    if (!callbacks.emplace(&require(function.name, "name"), call).second)
      throw Error("the function '{}' is given twice", function.name);
  }
  return callbacks;
}

int threadsOr(int64_t threads, int (*byDefault)()) {
  if (threads < 0 || threads > INT32_MAX)
    throw Error("{} is not a possible number of threads", threads);
  return threads > 0 ? static_cast<int>(threads) : byDefault();
}

} // namespace plait::c
