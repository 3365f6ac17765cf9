// Ways to run a traced function, and to check its gradient.
#pragma once

#include "frontend/array/Ops.h"
#include "tests/support/Programs.h"

namespace plait::test {

using namespace array; // NOLINT(google-build-using-namespace)
using Tensors = std::vector<Tensor>;

/// A function and the arguments to try it on.
struct Trial {
  Program trace() const;
  Tensors interpreted() const;
  Tensors compiled() const;
  size_t countKernels() const;

  /// The gradient of a sum of sines of the results. As that is not linear, neither is the gradient.
  Trial derivative() const;
  /// With the float arguments converted.
  Trial in(DType dtype) const;

  VectorFunction function;
  Tensors arguments;
  /// The arguments' shapes while tracing, if they are not just their sizes.
  std::vector<Shape> shapes = {};
};

/// On random f64 arguments. In their shapes, the symbols `n`, `m` and `none` are 3, 7 and 0.
Trial randomTrial(VectorFunction function, const std::vector<Shape> &shapes);

Tensor reals(std::vector<int64_t> sizes, const std::vector<double> &elements);
std::vector<double> elementsOf(const Tensor &tensor);

/// For one argument and a random direction: the slope according to `Trial::derivative`, and
/// according to differences on either side.
struct Slope {
  bool isSmooth() const;
  bool isRight() const;

  double claimed, left, right;
};

/// One for each float argument.
std::vector<Slope> slopesOf(const Trial &trial);

testing::AssertionResult matchesDifferences(const Trial &trial);
testing::AssertionResult agree(const Tensors &actual, const Tensors &expected, double relative);

} // namespace plait::test
