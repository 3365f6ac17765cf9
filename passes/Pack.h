#pragma once

#include "passes/Formula.h"

namespace plait {

/// The same matrices, stored column by column with each column aligned. That is how a GPU reads the
/// right operand of a product best.
Formula storedByColumns(Formula matrices);

} // namespace plait
