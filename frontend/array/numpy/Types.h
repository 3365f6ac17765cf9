// NumPy 2's rules for element types. The operations of frontend/array keep floats narrow, as model
// formats do; those of this folder first convert their operands as NumPy would.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array::numpy {

/// The errors that Python tells apart.
struct TypeError : Error {
  using Error::Error;
};
struct IndexError : Error {
  using Error::Error;
};
struct OverflowError : Error {
  using Error::Error;
};

/// An array, or a Python number in a scalar of the widest type of its kind. Such a number is weak:
/// it takes the element type of the arrays it meets, unless they are of a lower kind.
struct Argument {
  Argument(Array array, bool isWeak = false)
      : array(array), isWeak(isWeak && array.dtype() != DType::Bool) {}

  Array array;
  bool isWeak;
};
using Arguments = std::vector<Argument>;

/// Prints `float32[batch, 3]`, or `a Python int`.
std::string format_as(const Argument &x); // NOLINT(readability-identifier-naming)
/// Such as `float32`.
std::string nameOf(DType dtype);

/// The smallest float type that holds every value of `dtype`, or else f64.
DType floatFor(DType dtype);
DType resultType(DType a, DType b);
DType resultType(const Arguments &arguments);

enum class Casting : uint8_t { No, Safe, SameKind, Unsafe };
bool canCast(DType from, DType to, Casting casting);

/// Throws TypeError if `casting` forbids it. A weak integer that is out of range is an
/// OverflowError if tracing can tell, and otherwise makes the run fail.
Array convert(const Argument &x, DType dtype, Casting casting = Casting::Unsafe);
/// Converts each to their result type.
Arrays promote(const Arguments &arguments);

/// Whether tracing can tell that the integer `x` is within the range of `dtype`.
bool provablyFits(Array x, DType dtype);
/// The ends of the range of the integer type `dtype`, as far as the type of `x` holds them.
std::pair<Array, Array> limitsFor(Array x, DType dtype);

/// The elements of `x`, if they follow from constants alone.
std::optional<Tensor> tryEvaluate(Array x);

} // namespace plait::array::numpy
