// Transcendental functions of f32 and f64 scalars and vectors, for every back end.
//
// They call no library. Denormals, infinities, NaN and signed zeros are treated as in C. These are
// the largest errors measured over the whole range, in ulp; tests/codegen/MathTest.cpp bounds them.
//
//         exp  expm1  log  log1p  logistic  tanh  erf  sin  cos  pow  atan2  remainder
//   f32   2.0  1.6    1.0  1.0    3.4       2.7   2.7  1.6  1.6  0.8  1.7    0
//   f64   1.0  1.8    0.9  0.9    2.1       2.9   1.2  1.5  1.5  0.8  1.9    0
#pragma once

#include "codegen/Code.h"

namespace plait::math {

Val exp(Code &code, Val x);
/// A cheaper `exp` for softmax. `x` is at most 0, or NaN. Denormal results may become 0.
Val expOfNonPositive(Code &code, Val x);
Val expm1(Code &code, Val x);
Val log(Code &code, Val x);
Val log1p(Code &code, Val x);
Val logistic(Code &code, Val x);
Val tanh(Code &code, Val x);
Val erf(Code &code, Val x);
Val sin(Code &code, Val x);
Val cos(Code &code, Val x);
/// Exact if the format holds the result. `pow(x, 2)` is `x * x`.
Val pow(Code &code, Val x, Val y);
Val atan2(Code &code, Val y, Val x);
/// C's `fmod`.
Val remainder(Code &code, Val x, Val y);

} // namespace plait::math
