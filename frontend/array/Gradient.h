// Reverse-mode differentiation. docs/differentiation.md has the conventions.
#pragma once

#include "frontend/array/Array.h"

#include <functional>

namespace plait::array {

/// The same elements, as a new variable. Throws Error unless they are floats.
Array watch(Array x);
Arrays watch(const Arrays &xs);

/// The same elements, as a constant to every gradient.
Array stopGradient(Array x);

/// For each of `watched`, the derivative of the sum of all elements of `output * cotangent`.
/// `watched` are results of `watch`, and only what was computed from those very arrays counts.
/// A cotangent has its output's type. Outputs that are not floats are constants, and so their
/// cotangents are ignored. The results can be differentiated in turn.
Arrays gradient(const Arrays &outputs, const Arrays &cotangents, const Arrays &watched);
/// The same for one output, which must be a float scalar.
Arrays gradient(Array output, const Arrays &watched);

using ScalarFunction = std::function<Array(const Arrays &)>;
using VectorFunction = std::function<Arrays(const Arrays &)>;

struct ValueAndGrad {
  Array value;
  Arrays gradients;
};

/// `f`, which gives a float scalar, with its gradient with respect to each argument.
std::function<ValueAndGrad(const Arrays &)> valueAndGrad(ScalarFunction f);
VectorFunction grad(ScalarFunction f);
std::function<Array(Array)> grad(std::function<Array(Array)> f);

struct Vjp {
  Arrays outputs;
  /// Takes a cotangent for each output, and gives one for each argument.
  VectorFunction pullback;
};

Vjp vjp(const VectorFunction &f, const Arrays &arguments);

} // namespace plait::array
