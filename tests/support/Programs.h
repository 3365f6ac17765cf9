// Programs and tensors for tests.
#pragma once

#include "ir/Program.h"
#include "ir/reference/Interpreter.h"
#include "tests/support/Random.h"

#include <gtest/gtest.h>
#include <optional>
#include <string>
#include <vector>

namespace plait::test {

/// Reads IR text, in which `tensor[n, 3]f32` is short for `!plait.tensor<[n, 3], f32>`, and gives
/// each parameter random elements. Throws Error if it is malformed.
Program parseProgram(std::string_view text);
std::string printProgram(const Program &program);

/// Floats are normally distributed. Integers are small, and negative too if their type allows.
Tensor randomTensor(DType dtype, std::vector<int64_t> sizes, Random &random);
std::vector<Tensor> randomInputs(const Program &program, const SymbolValues &symbols = {},
                                 uint64_t seed = 0);

/// The largest magnitude of a finite element.
double magnitudeOf(const Tensor &tensor);
/// The gap between 1 and the next number of a float type.
double epsilonOf(DType dtype);

/// Whether two tensors agree. Types, sizes, integers, NaNs and infinities must match. Other floats
/// may differ by `tolerance`, which by default is a few rounding errors of the largest element. If
/// it is 0, the signs of zeros must match too.
testing::AssertionResult agree(const Tensor &actual, const Tensor &expected,
                               std::optional<double> tolerance = std::nullopt);

/// The message of the Error that `action` throws, or "no error".
std::string errorOf(llvm::function_ref<void()> action);

} // namespace plait::test
