// Graphs, arrays and sizes as Python holds them. Python may keep one for longer than it is valid,
// so each use is checked.
#pragma once

#include "frontend/array/Array.h"

namespace plait::python {

/// `_core.Graph`. A thread records into one trace at a time: the last that it has begun.
class Trace : public std::enable_shared_from_this<Trace> {
public:
  Trace() = default;
  /// Records into a graph that outlives it.
  explicit Trace(array::Graph &borrowed) : recorded(&borrowed, [](array::Graph *) {}) {}

  /// Null if this thread is not tracing.
  static std::shared_ptr<Trace> current();

  /// An op has `name` for its location if no code of the user's has run since the caller of this.
  void begin(std::string name);
  /// Frees the graph, and makes the trace before this one current again.
  void end();

  void rename(std::string newName) { name = std::move(newName); }

  bool isCurrent() const;
  /// The graph, whose next ops are located at the line of the user's code that is running. Throws
  /// Error unless the trace is current.
  array::Graph &graph();

private:
  std::shared_ptr<array::Graph> recorded = std::make_shared<array::Graph>();
  std::shared_ptr<Trace> outer;
  std::string name;
  const void *firstFrame = nullptr;
};

/// `_core.Value`. Its type stays known after its trace has ended.
struct TracedValue {
  /// `array` is of the current trace.
  explicit TracedValue(array::Array array)
      : trace(Trace::current()), array(array), dtype(array.dtype()), shape(array.shape()) {}

  std::shared_ptr<Trace> trace;
  array::Array array;
  DType dtype;
  Shape shape;
};

/// `_core.Size`. It is never a constant, which Python gets as an int.
struct SymbolicSize {
  Expr expr;
};

/// Code in files whose paths start like this is not the user's, and ops are not located in it.
void setLibraryPaths(std::vector<std::string> prefixes);

} // namespace plait::python
