#pragma once

#include "ir/Dialect.h"

namespace plait {

/// The least that a kernel must do, whatever its schedule. Each element that it needs is moved
/// once. A multiply-add is two operations, and any other arithmetic on floats is one, `exp` too.
struct Cost {
  Expr flops;
  std::vector<Expr> bytesRead, bytesWritten; ///< For each operand, and for each result.
  DType arithmetic = DType::F32;             ///< What most of the operations are on.
};

Cost costOf(KernelOp kernel);

} // namespace plait
