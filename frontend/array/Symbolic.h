// Runs ops on small tensors whose elements are expressions in the sizes of the inputs.
#pragma once

#include "ir/Dialect.h"
#include "support/Tensor.h"

namespace plait::array {

/// An element. Exporters take sizes through floats, as in floor(float(n) / 2), so it may be a
/// fraction. The denominator of an integer or a bool is 1, and none is negative.
struct Fraction {
  Expr numerator;
  Expr denominator = 1;
};
using Fractions = std::vector<Fraction>;

/// Fails if an element is not one that arithmetic on sizes can treat as exact.
std::optional<Fractions> toFractions(const Tensor &tensor);
/// Fails if an element is not a constant.
std::optional<Tensor> toTensor(const Fractions &elements, TensorType type);

/// Told of each number that must be small enough for an f32 to hold it exactly.
using AssumeExact = llvm::function_ref<void(const Expr &)>;

/// The elements of `result`, which has a static shape, given those of its op's operands.
std::optional<Fractions> evaluateSymbolically(mlir::OpResult result, ArrayRef<Fractions> operands,
                                              AssumeExact assumeExact);

/// Integers up to this size are exact in an f32.
inline constexpr int64_t kLargestExactFloat = int64_t{1} << 24;

} // namespace plait::array
