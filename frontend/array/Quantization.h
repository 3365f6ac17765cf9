#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// `(codes - zeros) * scales`, in the type of `scales`. Those two have one shape, each axis of
/// which divides that of `codes` into equal blocks. `bits` is 4 if every code would fit in so many.
/// Products of such arrays are computed in integers, and such weights stay packed.
Array dequantize(Array codes, Array scales, Array zeros, int64_t bits = 8);

} // namespace plait::array
