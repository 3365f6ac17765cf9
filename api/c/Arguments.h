// Turns the tagged arguments of a C call into the parameters of the array builder's functions.
#pragma once

#include "api/c/Handles.h"
#include "frontend/array/Control.h"
#include "frontend/array/Elementwise.h"
#include "runtime/c/Status.h"

namespace plait::c {

/// A parameter's type: its name for users, and how to read it. Reading throws WrongKind or Error.
template <typename T> struct Parameter;

struct WrongKind {};

#define PLAIT_PARAMETER(Type, name)                                                                \
  template <> struct Parameter<Type> {                                                             \
    static constexpr std::string_view kName = name;                                                \
    static Type read(plait_graph &graph, const plait_argument &argument);                          \
  }
PLAIT_PARAMETER(array::Array, "value");
PLAIT_PARAMETER(array::Arrays, "values");
PLAIT_PARAMETER(array::Operand, "operand");
PLAIT_PARAMETER(array::Ints, "ints");
PLAIT_PARAMETER(array::Body, "body");
PLAIT_PARAMETER(bool, "bool");
PLAIT_PARAMETER(int64_t, "int");
PLAIT_PARAMETER(double, "real");
PLAIT_PARAMETER(Expr, "size");
PLAIT_PARAMETER(Shape, "shape");
PLAIT_PARAMETER(DType, "dtype");
PLAIT_PARAMETER(std::string_view, "string");
#undef PLAIT_PARAMETER

template <typename T> struct Parameter<std::optional<T>> {
  static constexpr std::string_view kName = Parameter<T>::kName;
  static std::optional<T> read(plait_graph &graph, const plait_argument &argument) {
    if (argument.kind == PLAIT_ARGUMENT_NONE)
      return std::nullopt;
    return Parameter<T>::read(graph, argument);
  }
};

/// A bool that is left out is false.
template <typename T> inline constexpr bool kIsOptional = std::is_same_v<T, bool>;
template <typename T> inline constexpr bool kIsOptional<std::optional<T>> = true;

} // namespace plait::c
