// Lets bound functions take and return Plait's own types:
//
//   array::Array  _core.Value          Expr   int or _core.Size    DType   numpy.dtype
//   array::Graph  _core.Graph          Shape  tuple of those       Tensor  numpy.ndarray, copied
//
// Passing an array or a graph also gives the ops that follow the user's line as their location.
#pragma once

#include "python/bindings/NumPy.h"
#include "python/bindings/Trace.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

// NOLINTBEGIN(readability-identifier-naming): nanobind looks for these names.
namespace plait::python {

/// For a type that is converted when the call is made, so that a refusal can throw and say why.
/// Containers convert where they must not throw, and ask `can_cast` first.
template <typename T, T (*convert)(nb::handle)> struct LateCaster {
  using Value = std::remove_reference_t<T>;
  template <typename> using Cast = T;

  bool accept(nb::handle object, bool acceptable) {
    source = object;
    return acceptable;
  }

  template <typename> bool can_cast() const noexcept {
    try {
      convert(source);
      return true;
    } catch (const std::exception &) {
      return false;
    }
  }

  explicit operator T() const { return convert(source); }

  nb::handle source;
};

/// What `make` returns as a new reference, or null with Python's error set.
nb::handle releaseOrRaise(auto make) noexcept {
  try {
    return make().release();
  } catch (const std::exception &) {
    raiseCurrentException();
    return {};
  }
}

inline array::Graph &toGraph(nb::handle graph) { return nb::cast<Trace &>(graph).graph(); }

inline array::Array toValue(nb::handle object) {
  const auto &value = nb::cast<const TracedValue &>(object);
  value.trace->graph();
  return value.array;
}

} // namespace plait::python

namespace nanobind::detail {

template <>
struct type_caster<plait::array::Graph>
    : plait::python::LateCaster<plait::array::Graph &, plait::python::toGraph> {
  static constexpr auto Name = const_name<plait::python::Trace>();

  bool from_python(handle object, uint8_t, cleanup_list *) noexcept {
    return accept(object, isinstance<plait::python::Trace>(object));
  }
};

template <>
struct type_caster<plait::array::Array>
    : plait::python::LateCaster<plait::array::Array, plait::python::toValue> {
  static constexpr auto Name = const_name<plait::python::TracedValue>();

  bool from_python(handle object, uint8_t, cleanup_list *) noexcept {
    return accept(object, isinstance<plait::python::TracedValue>(object));
  }

  static handle from_cpp(plait::array::Array x, rv_policy, cleanup_list *) noexcept {
    return plait::python::releaseOrRaise([&] { return cast(plait::python::TracedValue(x)); });
  }
};

template <>
struct type_caster<plait::DType>
    : plait::python::LateCaster<plait::DType, plait::python::numpy::toDType> {
  static constexpr auto Name = io_name("numpy.typing.DTypeLike", "numpy.dtype[typing.Any]");

  bool from_python(handle object, uint8_t, cleanup_list *) noexcept {
    return accept(object, !object.is_none());
  }

  static handle from_cpp(plait::DType dtype, rv_policy, cleanup_list *) noexcept {
    return plait::python::releaseOrRaise(
        [&] { return borrow(plait::python::numpy::descriptorOf(dtype)); });
  }
};

template <>
struct type_caster<plait::Tensor>
    : plait::python::LateCaster<plait::Tensor, plait::python::numpy::toTensor> {
  static constexpr auto Name =
      io_name("numpy.typing.ArrayLike", "numpy.typing.NDArray[typing.Any]");

  bool from_python(handle object, uint8_t, cleanup_list *) noexcept { return accept(object, true); }

  static handle from_cpp(const plait::Tensor &tensor, rv_policy, cleanup_list *) noexcept {
    return plait::python::releaseOrRaise([&] { return plait::python::numpy::toArray(tensor); });
  }
};

template <> struct type_caster<plait::Expr> {
  NB_TYPE_CASTER(plait::Expr, const_name("int | ") + const_name<plait::python::SymbolicSize>())

  bool from_python(handle object, uint8_t, cleanup_list *) noexcept {
    if (isinstance<plait::python::SymbolicSize>(object)) {
      value = inst_ptr<plait::python::SymbolicSize>(object)->expr;
      return true;
    }
    value = PyLong_AsLongLong(object.ptr()); // It takes integers of NumPy too, and no floats.
    bool failed = PyErr_Occurred();
    PyErr_Clear();
    return !failed;
  }

  static handle from_cpp(const plait::Expr &expr, rv_policy, cleanup_list *) noexcept {
    return plait::python::releaseOrRaise([&] {
      return expr.constant() ? cast(expr.constantTerm()) : cast(plait::python::SymbolicSize{expr});
    });
  }
};

template <> struct type_caster<plait::Shape> : list_caster<plait::Shape, plait::Expr> {
  static constexpr auto Name = io_name("collections.abc.Sequence", "tuple") + const_name("[") +
                               make_caster<plait::Expr>::Name + io_name("]", ", ...]");

  static handle from_cpp(const plait::Shape &shape, rv_policy policy,
                         cleanup_list *cleanup) noexcept {
    object sizes = steal(list_caster::from_cpp(shape, policy, cleanup));
    return sizes ? PyList_AsTuple(sizes.ptr()) : nullptr;
  }
};

} // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
