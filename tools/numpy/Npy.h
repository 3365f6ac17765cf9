// NumPy's `.npy` format. NumPy has no bf16, and stores that of ml_dtypes as the void type `V2`.
#pragma once

#include "support/Tensor.h"

#include <string>

namespace plait {

/// Copies the array out of `contents`. Throws an Error that begins with `origin`.
Tensor parseNpy(std::string_view contents, std::string_view origin);

std::string formatNpy(const Tensor &tensor);

} // namespace plait
