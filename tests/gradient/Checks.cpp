#include "tests/gradient/Checks.h"

#include "api/Pipeline.h"
#include "ir/Dialect.h"
#include "ir/reference/Elements.h"
#include "tests/codegen/Runner.h"

#include "mlir/IR/Verifier.h"

#include <cmath>

namespace plait::test {
namespace {

/// The phases differ, so that an element's place matters.
Array sumOfSines(Graph &graph, const Arrays &arrays) {
  Array total = scalar(graph, 0, DType::F64);
  for (auto [i, x] : llvm::enumerate(arrays)) {
    if (!isFloat(x.dtype()))
      continue;
    Array phases = astype(positionsIn(graph, x.shape()) + i, DType::F64) * 0.7;
    total = total + sum(sin(where(isFinite(x), x, 0) + phases), axisRange(0, x.rank()));
  }
  return total;
}

Program differentiated(const Trial &trial) {
  Program program = trial.trace();
  differentiate(program.main(), {});
  throwOnFailure(program.context.get(), [&] { return mlir::verify(*program.module); });
  return program;
}

Tensor moved(const Tensor &x, const Tensor &direction, double distance) {
  std::vector<double> elements = elementsOf(x);
  for (auto [element, step] : llvm::zip_equal(elements, elementsOf(direction)))
    element += distance * step;
  return reals(x.sizes(), elements);
}

} // namespace

Program Trial::trace() const {
  Graph graph;
  Arrays inputs;
  for (auto [i, x] : llvm::enumerate(arguments))
    inputs.push_back(
        graph.input(fmt::format("x{}", i), x.dtype(),
                    shapes.empty() ? Shape(x.sizes().begin(), x.sizes().end()) : shapes[i]));
  std::vector<std::pair<std::string, Array>> outputs;
  for (Array y : function(inputs))
    outputs.emplace_back(fmt::format("y{}", outputs.size()), y);
  return graph.finish(outputs);
}

Tensors Trial::interpreted() const {
  Program program = differentiated(*this);
  return interpret(program.main(), program.parameters, arguments);
}

Tensors Trial::compiled() const {
  Program program = trace();
  return Runner()(program, arguments);
}

size_t Trial::countKernels() const {
  Program program = trace();
  for (const BuiltinPass &pass : builtinPasses())
    pass.run(program.main(), Target::cpu(Isa::Avx2));
  return llvm::range_size(program.main().getOps<KernelOp>());
}

Trial Trial::derivative() const {
  auto gradients = [function = function](Arrays xs) {
    Arrays watched;
    for (Array &x : xs)
      if (isFloat(x.dtype()))
        watched.push_back(x = watch(x));
    return gradient(sumOfSines(xs.front().graph(), function(xs)), watched);
  };
  return {gradients, arguments, shapes};
}

Trial Trial::in(DType dtype) const {
  Trial converted = *this;
  for (Tensor &x : converted.arguments)
    if (isFloat(x.dtype()))
      x = reference::write(dtype, x.sizes(), elementsOf(x));
  return converted;
}

Trial randomTrial(VectorFunction function, const std::vector<Shape> &shapes) {
  Random random(1);
  Tensors arguments;
  for (const Shape &shape : shapes)
    arguments.push_back(
        randomTensor(DType::F64, evaluate(shape, {{"n", 3}, {"m", 7}, {"none", 0}}), random));
  return {std::move(function), arguments, shapes};
}

Tensor reals(std::vector<int64_t> sizes, const std::vector<double> &elements) {
  return reference::write(DType::F64, std::move(sizes), elements);
}

std::vector<double> elementsOf(const Tensor &tensor) { return reference::read<double>(tensor); }

bool Slope::isSmooth() const { return std::abs(left - right) < 1e-4 * (1 + std::abs(left)); }

bool Slope::isRight() const {
  return std::abs((left + right) / 2 - claimed) < 1e-6 * (1 + std::abs(left));
}

std::vector<Slope> slopesOf(const Trial &trial) {
  constexpr double kStep = 1e-6;
  auto loss = [&](const Arrays &xs) {
    return Arrays{sumOfSines(xs[0].graph(), trial.function(xs))};
  };
  Program program = differentiated({loss, trial.arguments, trial.shapes});
  Tensors gradients = trial.derivative().interpreted();
  Random random(2);
  std::vector<Slope> slopes;
  for (size_t i = 0; i < trial.arguments.size(); ++i) {
    const Tensor &x = trial.arguments[i];
    if (!isFloat(x.dtype()))
      continue;
    Tensor direction = randomTensor(DType::F64, x.sizes(), random);
    auto lossAt = [&](double distance) {
      Tensors arguments = trial.arguments;
      arguments[i] = moved(x, direction, distance);
      return elementsOf(interpret(program.main(), program.parameters, arguments)[0])[0];
    };
    double claimed = 0, here = lossAt(0);
    for (auto [a, b] : llvm::zip_equal(elementsOf(gradients[slopes.size()]), elementsOf(direction)))
      claimed += a * b;
    slopes.push_back({claimed, (here - lossAt(-kStep)) / kStep, (lossAt(kStep) - here) / kStep});
  }
  return slopes;
}

testing::AssertionResult matchesDifferences(const Trial &trial) {
  for (auto [i, slope] : llvm::enumerate(slopesOf(trial)))
    if (!slope.isRight())
      return testing::AssertionFailure()
             << fmt::format("argument {} has slopes {} and {}, but its gradient gives {}", i,
                            slope.left, slope.right, slope.claimed);
  return testing::AssertionSuccess();
}

testing::AssertionResult agree(const Tensors &actual, const Tensors &expected, double relative) {
  for (auto [i, a, b] : llvm::enumerate(actual, expected)) {
    Tensor wide = isFloat(a.dtype()) ? reference::write(b.dtype(), a.sizes(), elementsOf(a)) : a;
    if (auto result = agree(wide, b, relative * (1 + magnitudeOf(b))); !result)
      return result << " in result " << i;
  }
  return testing::AssertionSuccess();
}

} // namespace plait::test
