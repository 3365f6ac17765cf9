#include "frontend/array/Gradient.h"

#include "frontend/array/Creation.h"

#include <fmt/ranges.h>
#include <utility>

namespace plait::array {

Array watch(Array x) {
  if (!isFloat(x.dtype()))
    throw Error("cannot differentiate with respect to {}; convert it to floats", x);
  return x.graph().emit("watch", {x});
}

Arrays watch(const Arrays &xs) {
  Arrays watched;
  for (Array x : xs)
    watched.push_back(watch(x));
  return watched;
}

Array stopGradient(Array x) {
  return isFloat(x.dtype()) ? x.graph().emit("stop_gradient", {x}) : x;
}

Arrays gradient(const Arrays &outputs, const Arrays &cotangents, const Arrays &watched) {
  if (outputs.size() != cotangents.size())
    throw Error("{} output(s) cannot take {} cotangent(s)", outputs.size(), cotangents.size());
  if (watched.empty())
    return {};
  Arrays operands;
  for (const Arrays *list : {&outputs, &cotangents})
    for (size_t i = 0; i < outputs.size(); ++i)
      if (isFloat(outputs[i].dtype()))
        operands.push_back((*list)[i]);
  int64_t count = std::ssize(operands) / 2;
  operands.insert(operands.end(), watched.begin(), watched.end());
  return watched.front().graph().emitMany("gradient", operands, {{"count", count}});
}

Arrays gradient(Array output, const Arrays &watched) {
  if (output.rank() != 0 || !isFloat(output.dtype()))
    throw Error("a gradient needs a float scalar, not {}; sum it, or use vjp", output);
  return gradient({output}, {scalar(output.graph(), 1, output.dtype())}, watched);
}

std::function<ValueAndGrad(const Arrays &)> valueAndGrad(ScalarFunction f) {
  return [f = std::move(f)](const Arrays &arguments) {
    Arrays watched = watch(arguments);
    Array value = f(watched);
    return ValueAndGrad{value, gradient(value, watched)};
  };
}

VectorFunction grad(ScalarFunction f) {
  return [both = valueAndGrad(std::move(f))](const Arrays &xs) { return both(xs).gradients; };
}

std::function<Array(Array)> grad(std::function<Array(Array)> f) {
  return [f = std::move(f)](Array x) {
    Array watched = watch(x);
    return gradient(f(watched), {watched}).front();
  };
}

Vjp vjp(const VectorFunction &f, const Arrays &arguments) {
  Arrays watched = watch(arguments), outputs = f(watched);
  return {outputs,
          [=](const Arrays &cotangents) { return gradient(outputs, cotangents, watched); }};
}

} // namespace plait::array
