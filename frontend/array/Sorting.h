// Sorting is stable, and puts NaNs last in both directions.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// The positions along `axis`, as i64, that put the elements in order.
Array argsort(Array x, int64_t axis = -1, bool descending = false);
Array sort(Array x, int64_t axis = -1, bool descending = false);

/// For each of `values`, the first position, or the last if `right`, at which it could be inserted
/// into the ascending vector `sorted` without breaking the order.
Array searchsorted(Array sorted, Array values, bool right = false);

} // namespace plait::array
