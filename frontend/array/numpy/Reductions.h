// Reductions with NumPy's result types and options.
#pragma once

#include "frontend/array/numpy/Types.h"

namespace plait::array::numpy {

struct ReduceOptions {
  Ints axes;
  bool keepDims = false;
  /// The type to compute in.
  std::optional<DType> dtype;
  /// Which elements count.
  std::optional<Array> where;
  /// One more element for each result.
  std::optional<Argument> initial;
};

/// The way in which the ufunc `name` combines elements of `dtype`. Throws TypeError if it has none.
Reduction reductionOf(std::string_view name, DType dtype);

/// `reduce` and `accumulate` of a ufunc: "add" gives `sum` and `cumsum`.
Array reduce(std::string_view name, Array x, const ReduceOptions &options);
Array accumulate(std::string_view name, Array x, int64_t axis, std::optional<DType> dtype = {});

Array mean(Array x, const ReduceOptions &options);
/// Divides by the number of elements less `correction`.
Array variance(Array x, const ReduceOptions &options, double correction = 0);

} // namespace plait::array::numpy
