#pragma once

#include "ir/Program.h"
#include "tests/support/Random.h"

namespace plait::test {

/// Moves some consecutive ops of one of the program's functions into a branch or loop that gives
/// the same results.
void wrapInControlFlow(Program &program, Random &random);

} // namespace plait::test
