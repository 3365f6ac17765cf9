// Operations that combine the elements along axes. An empty list of axes combines nothing.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

Array reduce(Reduction reduction, Array x, const Ints &axes, bool keepDims = false);
Array sum(Array x, const Ints &axes, bool keepDims = false);
Array prod(Array x, const Ints &axes, bool keepDims = false);
Array min(Array x, const Ints &axes, bool keepDims = false);
Array max(Array x, const Ints &axes, bool keepDims = false);
Array mean(Array x, const Ints &axes, bool keepDims = false);
Array variance(Array x, const Ints &axes, bool keepDims = false);
Array logSumExp(Array x, const Ints &axes, bool keepDims = false);
/// The `p`th root of the sum of the `p`th powers of the magnitudes.
Array vectorNorm(Array x, double p, const Ints &axes, bool keepDims = false);

/// Whether each element is the `extreme` that min or max found. A NaN always is.
Array attains(Array x, Array extreme);

enum class Tie : uint8_t { First, Last };
Array argmin(Array x, int64_t axis, bool keepDims = false, Tie tie = Tie::First);
Array argmax(Array x, int64_t axis, bool keepDims = false, Tie tie = Tie::First);

struct ScanOptions {
  bool reverse = false;
  /// Leaves each element out of its own result.
  bool exclusive = false;
};
Array cumsum(Array x, int64_t axis, ScanOptions options = {});
Array cumprod(Array x, int64_t axis, ScanOptions options = {});

} // namespace plait::array
