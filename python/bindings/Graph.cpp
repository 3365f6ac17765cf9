// `_core.Graph` and `_core.Value`.
#include "frontend/array/Call.h"
#include "ir/Program.h"
#include "python/bindings/Casters.h"
#include "python/bindings/Module.h"

#include <fmt/ranges.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

namespace plait::python {
namespace {

using namespace nb::literals;

std::shared_ptr<Trace> beginTrace(std::string name) {
  auto trace = std::make_shared<Trace>();
  trace->begin(std::move(name));
  return trace;
}

Program finish(Trace &trace, const std::vector<std::pair<std::string, array::Array>> &outputs) {
  Program program = trace.graph().finish(outputs);
  trace.end();
  return program;
}

} // namespace

void bindGraph(nb::module_ &module) {
  nb::class_<TracedValue>(module, "Value", "An immutable array of a graph.")
      .def_ro("shape", &TracedValue::shape)
      .def_prop_ro("dtype", [](const TracedValue &x) { return x.dtype; })
      .def_prop_ro("ndim", [](const TracedValue &x) { return x.shape.size(); })
      .def(
          "check", [](const TracedValue &x) { x.trace->graph(); },
          "Raises Error unless the value is of this thread's current graph.")
      .def("__repr__", [](const TracedValue &x) {
        return fmt::format("{}[{}]", x.dtype, fmt::join(x.shape, ", "));
      });

  using array::Array, array::Graph;
  nb::class_<Trace>(module, "Graph", "Records what is done to traced arrays.")
      .def_static("begin", beginTrace, "name"_a,
                  "A new graph, which is this thread's current until it ends.")
      .def_static("current",
                  [] { return Trace::current() ? std::optional(Trace::current()) : std::nullopt; })
      .def("end", &Trace::end, "Drops the graph, unless it has ended already.")
      .def("locate", &Trace::rename, "place"_a,
           "Where the next ops come from, unless code of the user's makes them.")
      .def("finish", finish, "outputs"_a, "Ends the graph and returns its program.")
      .def(
          "input",
          [](Graph &graph, const std::string &name, DType dtype, const Shape &shape) {
            return graph.input(name, dtype, shape);
          },
          "name"_a, "dtype"_a, "shape"_a)
      .def(
          "constant", [](Graph &graph, const Tensor &tensor) { return graph.constant(tensor); },
          "array"_a, "Copies the elements into the graph.")
      .def("weight", array::weight, "array"_a, "name"_a,
           "The same for a constant that keeps its name, so that it can be replaced.")
      .def(
          "tie", [](Graph &graph, Array input, size_t output) { graph.tie(input, output); },
          "input"_a, "output"_a, "Lets an output be written over an input.")
      .def(
          "require",
          [](Graph &graph, const Expr &condition, const std::string &message) {
            graph.require(condition, message);
          },
          "condition"_a, "message"_a, "Refuses sizes unless `condition` is at least 0.")
      .def(
          "evaluate", [](Graph &graph, Array x) { return graph.evaluate(x); }, "x"_a,
          "The elements of a value that depends on no input and no symbolic size.");

  module.def("set_library_paths", setLibraryPaths, "prefixes"_a);
}

} // namespace plait::python
