// Products of matrices and tensors.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// A vector counts as a row on the left and a column on the right. Leading axes broadcast.
Array matmul(Array a, Array b);

/// Einstein summation, such as "...ij,...jk->...ik". Operands are contracted from left to right.
Array einsum(std::string_view equation, const Arrays &operands);

} // namespace plait::array
