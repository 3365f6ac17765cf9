#include "python/bindings/CustomOps.h"

#include "frontend/onnx/CustomOp.h"
#include "python/bindings/Casters.h"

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

} // namespace

void setCustomOps(ImportOptions &options, const nb::dict &functions) {
  for (auto [key, value] : functions) {
    std::string op = nb::str(key).c_str();
    options.customOps[op] = [op, function = nb::borrow(value)](const CustomNode &node) {
      return traceInto(node, op, function);
    };
  }
}

} // namespace plait::python
