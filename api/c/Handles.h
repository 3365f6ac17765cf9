// The objects behind the handles that tracing uses.
#pragma once

#include "frontend/array/Array.h"
#include "plait/compiler.h"

#include <deque>
#include <mutex>

struct plait_buffer {
  std::string bytes;
};

/// It keeps its type, which can then be read after its body or its graph has ended.
struct plait_value {
  explicit plait_value(plait::array::Array array);
  plait_value(const plait_value &) = delete;
  plait_value &operator=(const plait_value &) = delete;

  plait::array::Array array;
  DLDataType dtype;
  std::vector<int64_t> sizes;
  std::vector<std::string> formulas;
  std::vector<const char *> symbols; ///< Point into `formulas`.
  bool hasEnded = false;             ///< With the body that made it.
};

struct plait_graph {
  plait_graph() : owned(std::in_place), graph(*owned) {}
  /// For a custom op, which is traced as a body is: within a call.
  explicit plait_graph(plait::array::Graph &borrowed) : graph(borrowed), calls(1) {}

  plait_value *wrap(plait::array::Array array) { return &values.emplace_back(array); }
  /// Throws Error if `value` is null, of another graph, or has ended.
  plait::array::Array unwrap(const plait_value *value) const;

  std::optional<plait::array::Graph> owned;
  plait::array::Graph &graph;
  std::deque<plait_value> values;
  std::recursive_mutex inUse; ///< A body uses the graph from within a call.
  int calls = 0;              ///< In progress, on the thread that has the lock.
  bool isFinished = false;
};
