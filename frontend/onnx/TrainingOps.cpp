// The domain ai.onnx.preview.training.
#include "frontend/array/Ops.h"
#include "frontend/onnx/Converters.h"

namespace plait::importer {
namespace {

Arrays importGradient(Node &node) {
  Strings names = node.get<Strings>("xs");
  Arrays inputs = node.inputs();
  size_t count = names.size();
  for (const std::string &name : node.find<Strings>("zs").value_or(Strings{}))
    names.push_back(name);
  if (names.size() != inputs.size())
    throw Error("xs and zs name {} values, for {} inputs", names.size(), inputs.size());
  Arrays watched;
  for (size_t i = 0; i < count; ++i)
    watched.push_back(inputs[i] = watch(inputs[i]));
  Array y = node.site.recompute(node.get<std::string>("y"), names, {inputs.begin(), inputs.end()})
                .tensor();
  return gradient(sum(y, axisRange(0, y.rank())), watched);
}

/// From a tensor, its gradient with the decay, and its moments, to the next tensor and moments.
using Update = std::function<Arrays(Array x, Array gradient, const Arrays &moments)>;

/// After the rate and the step, the inputs are all tensors, all gradients, and so on.
Arrays updateEach(Node &node, size_t moments, const Update &update) {
  Arrays inputs = node.inputs();
  size_t count = inputs.size() < 2 ? 0 : (inputs.size() - 2) / (moments + 2);
  if (2 + count * (moments + 2) != inputs.size())
    throw Error("each tensor needs a gradient and {} moments", moments);
  Arrays outputs(count * (moments + 1), inputs[0]);
  for (size_t i = 0; i < count; ++i) {
    auto input = [&](size_t kind) { return inputs[2 + kind * count + i]; };
    Arrays before;
    for (size_t k = 0; k < moments; ++k)
      before.push_back(input(2 + k));
    Arrays after = update(input(0), input(0) * node.real("norm_coefficient", 0) + input(1), before);
    for (size_t k = 0; k < after.size(); ++k)
      outputs[k * count + i] = after[k];
  }
  return outputs;
}

Arrays importAdagrad(Node &node) {
  Array rate = node.input(0) / (1 + node.input(1) * node.real("decay_factor", 0));
  return updateEach(node, 1, [&](Array x, Array g, const Arrays &moments) {
    Array squares = moments[0] + g * g;
    return Arrays{x - rate * g / (sqrt(squares) + node.real("epsilon", 1e-6F)), squares};
  });
}

Arrays importMomentum(Node &node) {
  auto alpha = node.get<double>("alpha");
  bool looksAhead = node.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
  return updateEach(node, 1, [&](Array x, Array g, const Arrays &moments) {
    Array share = where(greater(node.input(1), 0), g * node.get<double>("beta"), g);
    Array velocity = moments[0] * alpha + share;
    return Arrays{x - node.input(0) * (looksAhead ? g + velocity * alpha : velocity), velocity};
  });
}

Arrays importAdam(Node &node) {
  double alpha = node.real("alpha", 0.9F), beta = node.real("beta", 0.999F);
  Array step = astype(node.input(1), DType::F64);
  Array correction =
      where(greater(step, 0), sqrt(1 - power(beta, step)) / (1 - power(alpha, step)), 1);
  return updateEach(node, 2, [&](Array x, Array g, const Arrays &moments) {
    Array mean = moments[0] * alpha + g * (1 - alpha);
    Array squares = moments[1] * beta + g * g * (1 - beta);
    Array rate = astype(node.input(0) * correction, x.dtype());
    Array next = x - rate * mean / (sqrt(squares) + node.real("epsilon", 1e-6F));
    return Arrays{next * (1 - node.real("norm_coefficient_post", 0)), mean, squares};
  });
}

constexpr Converter kConverters[] = {
    {"ai.onnx.preview.training.Adagrad", importAdagrad},
    {"ai.onnx.preview.training.Adam", importAdam},
    {"ai.onnx.preview.training.Gradient", importGradient},
    {"ai.onnx.preview.training.Momentum", importMomentum},
};

} // namespace

Converters trainingConverters() { return kConverters; }

} // namespace plait::importer
