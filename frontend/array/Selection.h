// Operations whose results have as many elements as the data decides.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// The row-major positions of the elements that are not zero.
Array flatNonzero(Array x);
/// [rank, count]: their coordinates.
Array nonzero(Array x);

/// The slices along `axis` for which the vector `condition`, which may be shorter, is not zero.
Array compress(Array x, Array condition, int64_t axis);

struct Unique {
  Array values;
  Array firsts;  ///< Where each of `values` first occurs.
  Array inverse; ///< Which of `values` each slice is.
  Array counts;
};
/// The distinct slices along `axis`, in ascending order or else in that of their first occurrence.
/// All NaNs are alike.
Unique unique(Array x, int64_t axis, bool sorted = true);

} // namespace plait::array
