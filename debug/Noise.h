#pragma once

#include "ir/reference/Interpreter.h"

namespace plait {

/// The gap between 1 and the next number of a floating-point type.
double epsilonOf(DType dtype);

/// Makes each inexact op err a little more than compiled code does. Samples 0 and 1 have opposite
/// errors, as have 2 and 3, so that one of each pair crosses any threshold that is near.
Interceptor addNoise(int sample, DType precision);

} // namespace plait
