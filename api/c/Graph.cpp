// The C functions for tracing.
#include "api/c/Arguments.h"
#include "api/c/Ops.h"
#include "api/c/Program.h"
#include "runtime/DLPack.h"
#include "runtime/Transfer.h"
#include "runtime/c/Handles.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace plait;
using namespace plait::c;

namespace {

/// The body of a C function that needs the graph to itself.
plait_status *withGraph(plait_graph *handle, auto body) {
  return guard([&] {
    plait_graph &graph = require(handle, "graph");
    std::unique_lock lock(graph.inUse, std::try_to_lock);
    if (!lock)
      throw StateError("another thread is using the graph");
    if (graph.isFinished)
      throw StateError("the graph is finished");
    llvm::SaveAndRestore calls(graph.calls, graph.calls + 1);
    body(graph);
  });
}

void requireOutsideBodies(const plait_graph &graph, std::string_view what) {
  if (graph.calls > 1)
    throw StateError("a branch, a loop's body or a custom op cannot {}", what);
}

Shape readShape(std::span<const int64_t> sizes, const char *const *symbols) {
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    bool isNamed = size == -1 && symbols && symbols[axis] && *symbols[axis];
    if (size < 0 && !isNamed)
      throw Error("axis {} has the size {}; it needs one from 0 up, or -1 and a name", axis, size);
    shape.push_back(isNamed ? Expr::symbol(symbols[axis]) : size);
  }
  return shape;
}

} // namespace

plait_status *plait_graph_create(plait_graph **graph) {
  return guard([&] {
    plait_graph *&result = require(graph, "graph");
    result = new plait_graph;
  });
}

void plait_graph_destroy(plait_graph *graph) { delete graph; }

plait_status *plait_graph_input(plait_graph *graph, const char *name, DLDataType dtype,
                                const int64_t *sizes, const char *const *symbols, size_t rank,
                                plait_value **value) {
  return withGraph(graph, [&](plait_graph &self) {
    plait_value *&result = require(value, "value");
    requireOutsideBodies(self, "add an input");
    result = self.wrap(self.graph.input(&require(name, "name"), fromDLPack(dtype),
                                        readShape(requireArray(sizes, rank, "sizes"), symbols)));
  });
}

plait_status *plait_graph_constant(plait_graph *graph, const char *name, const plait_tensor *tensor,
                                   plait_value **value) {
  return withGraph(graph, [&](plait_graph &self) {
    plait_value *&result = require(value, "value");
    Tensor copy = copyToHost(require(tensor, "tensor").shared.view());
    result = self.wrap(self.graph.constant(copy, name ? name : "constant"));
  });
}

plait_status *plait_graph_apply(plait_graph *graph, const char *op, const plait_argument *arguments,
                                size_t argumentCount, plait_value **results, size_t resultCount) {
  return withGraph(graph, [&](plait_graph &self) {
    std::span slots = requireArray(results, resultCount, "results");
    array::Arrays made =
        applyOp(self, &require(op, "op"), requireArray(arguments, argumentCount, "arguments"));
    if (made.size() != slots.size())
      throw Error("{} has {} result(s) here, not {}", op, made.size(), slots.size());
    llvm::copy(llvm::map_to_vector(made, [&](array::Array x) { return self.wrap(x); }), results);
  });
}

plait_status *plait_graph_list_ops(plait_buffer **text) {
  return guard([&] {
    plait_buffer *&result = require(text, "text");
    result = new plait_buffer{listOps()};
  });
}

plait_status *plait_value_type(const plait_value *value, plait_port *type) {
  return guard([&] {
    const plait_value &x = require(value, "value");
    require(type, "type") = {"", x.dtype, x.sizes.size(), x.sizes.data(), x.symbols.data(), -1};
  });
}

plait_status *plait_graph_set_location(plait_graph *graph, const char *name) {
  return withGraph(graph,
                   [&](plait_graph &self) { self.graph.setLocation(&require(name, "name")); });
}

plait_status *plait_graph_tie(plait_graph *graph, plait_value *input, size_t output) {
  return withGraph(graph, [&](plait_graph &self) {
    requireOutsideBodies(self, "tie an input");
    self.graph.tie(self.unwrap(input), output);
  });
}

plait_status *plait_graph_finish(plait_graph *graph, const char *const *names,
                                 plait_value *const *outputs, size_t count,
                                 plait_program **program) {
  return withGraph(graph, [&](plait_graph &self) {
    plait_program *&result = require(program, "program");
    requireOutsideBodies(self, "finish the graph");
    std::vector<std::pair<std::string, array::Array>> named;
    for (auto [name, value] :
         llvm::zip(requireArray(names, count, "names"), requireArray(outputs, count, "outputs")))
      named.emplace_back(&require(name, "names[i]"), self.unwrap(value));
    Program finished = self.graph.finish(named);
    self.isFinished = true;
    result = new plait_program(std::move(finished));
  });
}
