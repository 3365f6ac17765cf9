// `_core.Specialization`: a function as it was compiled for one signature.
#pragma once

#include "python/bindings/Runner.h"

namespace plait::python {

/// How Python gets an output.
enum class Form : uint8_t { Array, Scalar, Number };

/// A leaf of the function's result that is an output of the model.
struct Slot {
  size_t leaf, output;
  Form form;
};

inline constexpr size_t kLongestGuard = 4;

struct Specialization {
  /// Whether all that the trace read besides its arguments is as it was.
  bool isCurrent() const;
  /// `out` is null, or has an array in the place of each of the result's.
  nb::object run(Request request, nb::handle out) const;

  int traverse(visitproc visit, void *arg) const;

  std::shared_ptr<Runner> runner;
  /// The containers of the result, with the leaves that are the same in every call.
  nb::object result;
  std::vector<Slot> slots;
  /// Tuples `(value, probe, *arguments)`, each of which says that `probe(*arguments)` is `value`.
  std::vector<nb::tuple> guards;
  /// The NumPy arrays that the guards look at.
  std::vector<nb::object> captured;
};

} // namespace plait::python
