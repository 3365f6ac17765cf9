// Works out how far a correct implementation may stray from the interpreter, one op at a time.
#pragma once

#include "ir/Dialect.h"
#include "ir/reference/Interpreter.h"
#include "tests/support/Random.h"

#include <optional>

namespace plait::test {

/// A value's elements in one run.
struct Sample {
  Tensor data;
  /// An estimate of the largest error in an element. If it is 0, every bit is determined.
  double noise = 0;
};

/// The results of `op`, or nothing if rounding could change them too much for a comparison to mean
/// anything. `precision` is what f32 contractions round their operands to.
std::optional<std::vector<Sample>> sampleResults(Operation *op, ArrayRef<Sample> operands,
                                                 const SymbolValues &symbols, DType precision,
                                                 Random &random);

} // namespace plait::test
