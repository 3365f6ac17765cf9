#pragma once

#include "codegen/Val.h"
#include "support/Target.h"

namespace plait {

/// Adds to each lane of `sum` the products of `group` with the group of `weights` in that lane. A
/// group is one f32, two i16s, or four bytes of which the weights are signed. No sum saturates.
Val addProducts(const Target &target, Val sum, Val group, Val weights);

} // namespace plait
