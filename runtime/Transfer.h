// Moves tensors between devices, outside any model.
#pragma once

#include "runtime/TensorView.h"

namespace plait {

/// A dense copy. One from a GPU comes after all that the legacy default stream holds.
Tensor copyToHost(const TensorView &view);

bool hasGpu();

} // namespace plait
