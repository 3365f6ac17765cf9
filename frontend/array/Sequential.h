// Operations that take one step of a loop after another.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// Of the matrices on the last two axes, by elimination with partial pivoting.
Array determinant(Array x);

/// The logarithm of the cumulative sum of the exponentials.
Array logCumSumExp(Array x, int64_t axis);

/// [M, S, N]: row m of `x` times the matrix `groups[m, s]` of `weights`, which is [G, K, N]. Each
/// matrix is read once.
Array groupedMatmul(Array x, Array weights, Array groups);

} // namespace plait::array
