// Nested tuples, lists and dicts. Named tuples and OrderedDict count; all else is a leaf.
#pragma once

#include "python/bindings/Module.h"

#include <optional>
#include <span>
#include <vector>

namespace plait::python {

/// What a container holds at one moment.
class Branch {
public:
  /// Nothing for a leaf. Throws Error if `depth` suggests that a container holds itself.
  static std::optional<Branch> of(nb::handle tree, int depth = 0);

  std::span<PyObject *const> items() const { return view(itemList); }
  /// Empty unless it is a dict.
  std::span<PyObject *const> keys() const { return view(keyList); }

private:
  Branch(nb::object items, nb::object keys = {})
      : itemList(std::move(items)), keyList(std::move(keys)) {}
  static std::span<PyObject *const> view(nb::handle sequence);

  nb::object itemList, keyList;
};

/// Appends the leaves in order.
void flatten(nb::handle tree, std::vector<nb::object> &leaves, int depth = 0);

/// New containers like those of `like`, around `leaves`. Throws Error if there are too few.
nb::object rebuild(nb::handle like, std::span<const nb::object> leaves);

} // namespace plait::python
