// Tensors as lists of numbers. Two number types stand in for all the element types.
#pragma once

#include "support/Tensor.h"

#include <vector>

namespace plait::reference {

/// Holds every bool and integer element, signed or not.
using Integer = __int128;

/// The elements, which may be unaligned, as `double` or `Integer`.
template <typename Number> std::vector<Number> read(const Tensor &tensor);

/// A tensor of `numbers`, each converted as `plait.cast` does it.
template <typename Number>
Tensor write(DType dtype, std::vector<int64_t> sizes, const std::vector<Number> &numbers);

/// Calls `action` with a zero of the number type that holds `dtype`.
template <typename Action> auto withNumberType(DType dtype, Action action) {
  return isFloat(dtype) ? action(0.0) : action(Integer{0});
}

} // namespace plait::reference
