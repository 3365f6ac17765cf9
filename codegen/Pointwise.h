#pragma once

#include "codegen/Code.h"
#include "ir/Dialect.h"

namespace plait {

/// The result of a pointwise op on these elements of its operands.
Val emitPointwise(Code &code, Operation *op, ArrayRef<Val> operands);

} // namespace plait
