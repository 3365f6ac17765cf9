// Nested tuples, lists and dicts. Named tuples and OrderedDict count; all else is a leaf.
#pragma once

#include "python/bindings/Module.h"

#include <optional>
#include <ranges>
#include <span>
#include <vector>

namespace plait::python {

/// The items of a tuple, which may be null. Unlike nanobind's iterator, it allocates nothing.
inline auto itemsOf(nb::handle tuple) {
  return std::views::iota(Py_ssize_t{0}, tuple ? Py_SIZE(tuple.ptr()) : 0) |
         std::views::transform(
             [tuple](Py_ssize_t i) { return nb::handle(PyTuple_GetItem(tuple.ptr(), i)); });
}

/// What a container holds at one moment.
class Branch {
public:
  /// Nothing for a leaf. Throws Error if `depth` suggests that a container holds itself.
  static std::optional<Branch> of(nb::handle tree, int depth = 0);

  auto items() const { return itemsOf(itemTuple); }
  /// Empty unless it is a dict.
  auto keys() const { return itemsOf(keyTuple); }

private:
  Branch(nb::object items, nb::object keys = {})
      : itemTuple(std::move(items)), keyTuple(std::move(keys)) {}

  nb::object itemTuple, keyTuple;
};

/// Appends the leaves in order.
void flatten(nb::handle tree, std::vector<nb::object> &leaves, int depth = 0);

/// New containers like those of `like`, around `leaves`. Throws Error if there are too few.
nb::object rebuild(nb::handle like, std::span<const nb::object> leaves);

} // namespace plait::python
