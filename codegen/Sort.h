#pragma once

#include "codegen/Evaluator.h"

namespace plait {

/// Sorts the row of `op` that `point` lies in, on one thread, into the kernel's only result.
void emitArgsort(Evaluator &evaluator, ArgsortOp op, const Index &point);

} // namespace plait
