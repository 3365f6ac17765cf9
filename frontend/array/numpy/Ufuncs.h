// NumPy's universal functions, by name.
#pragma once

#include "frontend/array/numpy/Types.h"

namespace plait::array::numpy {

struct UfuncOptions {
  /// The type to compute in.
  std::optional<DType> dtype;
  Casting casting = Casting::SameKind;
  /// The array that the result is to replace, whose type and shape it therefore takes.
  std::optional<Array> out;
  /// Where this is false, `out` keeps its elements.
  std::optional<Array> where;
};

/// Such as `applyUfunc("add", {a, b}, {.out = a})` for `a += b`.
Array applyUfunc(std::string_view name, const Arguments &arguments,
                 const UfuncOptions &options = {});

/// What `target` holds once `result` is stored in it. `source` says where the result came from.
Array store(Array result, Array target, Casting casting, std::string_view source);

/// Either bound may be absent.
Array clip(Array x, const std::optional<Argument> &low, const std::optional<Argument> &high);
/// NumPy's `where`.
Array choose(Array condition, const Argument &onTrue, const Argument &onFalse);
Array roundTo(Array x, int64_t decimals);
Array einsum(std::string_view equation, const Arguments &operands);

} // namespace plait::array::numpy
