#include "python/bindings/CustomOps.h"

#include "frontend/onnx/CustomOp.h"
#include "python/bindings/Casters.h"
#include "runtime/Binding.h"
#include "runtime/Transfer.h"

#include "llvm/ADT/ScopeExit.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>

namespace plait::python {
namespace {

array::Arrays traceInto(const CustomNode &node, const std::string &op, const nb::object &function) {
  auto trace = std::make_shared<Trace>(node.graph);
  trace->begin(op);
  auto end = llvm::make_scope_exit([&] { trace->end(); });
  array::Arrays outputs;
  for (nb::handle value : function(node.inputs, node.attributes))
    outputs.push_back(toValue(value));
  return outputs;
}

/// The function gets copies, since it might keep them.
void callPython(const std::string &name, nb::handle function, const CallbackArguments &call) {
  if (isOnGpu(call.outputs))
    throw Error("the callback '{}' is written in Python, so it cannot run in a GPU's model", name);
  nb::gil_scoped_acquire acquire;
  nb::list inputs;
  for (const TensorView &input : call.inputs)
    inputs.append(numpy::toArray(copyToHost(input)));
  nb::list results(function(call.config, inputs));
  if (results.size() != call.outputs.size())
    throw Error("the callback '{}' must return {} array(s), not {}", name, call.outputs.size(),
                results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor result = numpy::toTensor(results[i]);
    if (describeType(result) != describeType(call.outputs[i]))
      throw Error("the callback '{}' must return {}, not {}", name, describeType(call.outputs[i]),
                  describeType(result));
    std::ranges::copy(result.bytes(), call.outputs[i].data);
  }
}

} // namespace

void setCustomOps(ImportOptions &options, const nb::dict &functions,
                  const std::vector<std::string> &shapeRules) {
  for (auto [key, value] : functions) {
    std::string op = nb::str(key).c_str();
    options.customOps[op] = [op, function = nb::borrow(value)](const CustomNode &node) {
      return traceInto(node, op, function);
    };
  }
  for (const std::string &op : shapeRules)
    options.customOps[op] = callingBack(op, options.customOps.at(op));
}

Callbacks toCallbacks(const nb::dict &functions) {
  Callbacks callbacks;
  for (auto [key, value] : functions) {
    std::string name = nb::str(key).c_str();
    // Models are copied and destroyed without the GIL.
    std::shared_ptr<PyObject> function(value.inc_ref().ptr(), [](PyObject *object) {
      nb::gil_scoped_acquire acquire;
      Py_DECREF(object);
    });
    callbacks[name] = [=](const CallbackArguments &call) {
      callPython(name, function.get(), call);
    };
  }
  return callbacks;
}

} // namespace plait::python
