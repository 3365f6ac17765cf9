#pragma once

#include "ir/Dialect.h"
#include "support/Target.h"

namespace plait {

/// Whether a kernel reads each element of an operand only just before it stores the same element of
/// a result, so that the two can share memory.
bool canOverwrite(KernelOp kernel, unsigned operand, unsigned result, const Target &target);

/// Tells the emitters that a result of `kernel` may share memory with its operand `old`.
void markOverwritten(KernelOp kernel, Value old);

} // namespace plait
