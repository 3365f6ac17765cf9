#include "python/bindings/Tree.h"

#include "support/Error.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace plait::python {
namespace {

using namespace nb::literals;

constexpr int kDeepest = 200;

nb::handle orderedDict;

nb::object asTuple(nb::handle list) { return adopt(PyList_AsTuple(list.ptr())); }

nb::object rebuildNext(nb::handle like, std::span<const nb::object> &leaves, int depth) {
  std::optional<Branch> branch = Branch::of(like, depth);
  if (!branch) {
    if (leaves.empty())
      throw Error("a tree has more places than there are leaves");
    return std::exchange(leaves, leaves.subspan(1)).front();
  }
  nb::list items;
  for (nb::handle item : branch->items())
    items.append(rebuildNext(item, leaves, depth + 1));
  if (PyList_CheckExact(like.ptr()))
    return items;
  if (PyTuple_CheckExact(like.ptr()))
    return asTuple(items);
  if (PyTuple_Check(like.ptr()))
    return nb::handle(&PyTuple_Type).attr("__new__")(like.type(), items);
  nb::object dict = like.type()();
  for (size_t i = 0; i < items.size(); ++i)
    dict[branch->keys()[static_cast<Py_ssize_t>(i)]] = items[i];
  return dict;
}

} // namespace

std::optional<Branch> Branch::of(nb::handle tree, int depth) {
  if (depth > kDeepest)
    throw Error("lists, tuples or dicts are nested more than {} deep", kDeepest);
  PyObject *object = tree.ptr();
  if (PyTuple_CheckExact(object) || (PyTuple_Check(object) && nb::hasattr(tree, "_fields")))
    return Branch(nb::borrow(tree));
  if (PyList_CheckExact(object))
    return Branch(asTuple(tree));
  if (PyDict_CheckExact(object) || tree.type().is(orderedDict))
    return Branch(asTuple(adopt(PyMapping_Values(object))), asTuple(adopt(PyMapping_Keys(object))));
  return std::nullopt;
}

void flatten(nb::handle tree, std::vector<nb::object> &leaves, int depth) {
  if (std::optional<Branch> branch = Branch::of(tree, depth))
    for (nb::handle item : branch->items())
      flatten(item, leaves, depth + 1);
  else
    leaves.push_back(nb::borrow(tree));
}

nb::object rebuild(nb::handle like, std::span<const nb::object> leaves) {
  return rebuildNext(like, leaves, 0);
}

void bindTrees(nb::module_ &module) {
  orderedDict = nb::module_::import_("collections").attr("OrderedDict");
  module.def("is_leaf", [](nb::handle tree) { return !Branch::of(tree); }, "tree"_a.none());
  module.def(
      "flatten",
      [](nb::handle tree) {
        std::vector<nb::object> leaves;
        flatten(tree, leaves);
        return leaves;
      },
      "tree"_a.none(), nb::sig("def flatten(tree: object) -> list[typing.Any]"),
      "The leaves of nested tuples, lists and dicts.");
  module.def(
      "rebuild",
      [](nb::handle like, const nb::list &leaves) {
        std::vector<nb::object> held;
        for (nb::handle leaf : leaves)
          held.push_back(nb::borrow(leaf));
        return rebuild(like, held);
      },
      "like"_a.none(), "leaves"_a,
      nb::sig("def rebuild(like: object, leaves: list[typing.Any]) -> typing.Any"),
      "New containers like those of `like`, around `leaves`.");
}

} // namespace plait::python
