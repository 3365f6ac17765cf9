// Fits a small network to a sine wave. The forward pass, the gradients and the update are traced
// once and compiled as one program, which then runs for each step.
//
//   ./dev bazel run //examples:train
#include "api/Compile.h"
#include "frontend/array/Ops.h"
#include "runtime/Model.h"

#include <cmath>
#include <random>

using namespace plait;
using namespace plait::array;

namespace {

constexpr int64_t kSamples = 256, kHidden = 32;
constexpr double kRate = 0.05;

Array predict(const Arrays &weights, Array x) {
  return matmul(tanh(matmul(x, weights[0]) + weights[1]), weights[2]);
}

/// Takes the weights, and gives the next ones and the loss.
Program traceStep(const std::vector<Tensor> &initial) {
  Graph graph;
  Arrays weights;
  for (const Tensor &weight : initial)
    weights.push_back(graph.input(fmt::format("weight{}", weights.size()), weight.dtype(),
                                  Shape(weight.sizes().begin(), weight.sizes().end())));

  Array x = reshape(arange(graph, kSamples) * (6.0 / kSamples) - 3, {kSamples, 1});
  auto error = [&](const Arrays &w) { return mean(square(predict(w, x) - sin(x)), {0, 1}); };
  auto [loss, gradients] = valueAndGrad(error)(weights);

  std::vector<std::pair<std::string, Array>> outputs;
  for (size_t i = 0; i < weights.size(); ++i)
    outputs.emplace_back(fmt::format("next{}", i), weights[i] - kRate * gradients[i]);
  outputs.emplace_back("loss", loss);
  return graph.finish(outputs);
}

Tensor randomWeight(std::vector<int64_t> sizes, float scale, std::mt19937 &random) {
  Tensor weight(DType::F32, std::move(sizes));
  for (float &element : weight.as<float>())
    element = std::uniform_real_distribution(-scale, scale)(random);
  return weight;
}

} // namespace

int main() {
  std::mt19937 random;
  std::vector weights{randomWeight({1, kHidden}, 1, random), randomWeight({kHidden}, 2, random),
                      randomWeight({kHidden, 1}, 0.1F, random)};
  Context step(std::make_shared<const Model>(compile(traceStep(weights), Target::host())));
  for (int number = 0; number <= 2000; ++number) {
    weights = step.run(weights);
    if (number % 500 == 0)
      fmt::print("step {:4}: loss {:.5f}\n", number, weights.back().as<float>()[0]);
    weights.pop_back();
  }
}
