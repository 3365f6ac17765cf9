// Transcendental functions of f32 and f64 scalars and vectors, for every back end.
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
Val pow(Code &code, Val x, Val y);
Val atan2(Code &code, Val y, Val x);
/// C's `fmod`.
Val remainder(Code &code, Val x, Val y);

} // namespace plait::math
