#include "frontend/array/numpy/Types.h"

#include "frontend/array/Ops.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace plait::array::numpy {
namespace {

/// Values may be cast to a kind of the same or a higher level.
int levelOf(DType dtype) { return isFloat(dtype) ? 3 : isSigned(dtype) ? 2 : isUnsigned(dtype); }

/// Whether a weak number of type `weak` takes on `dtype`.
bool adopts(DType weak, DType dtype) {
  return isFloat(weak) ? isFloat(dtype) : dtype != DType::Bool;
}

Array fits(Array x, DType dtype) {
  auto [low, high] = limitsFor(x, dtype);
  return lessEqual(low, x) & lessEqual(x, high);
}

Array narrowInteger(Array x, DType dtype) {
  if (std::optional<Tensor> known = tryEvaluate(x)) {
    if (provablyFits(x, dtype))
      return astype(x, dtype);
    throw OverflowError("the Python integer {} is out of bounds for {}",
                        isSigned(x.dtype()) ? std::to_string(known->as<int64_t>()[0])
                                            : std::to_string(known->as<uint64_t>()[0]),
                        nameOf(dtype));
  }
  std::string message = fmt::format("a Python integer is out of bounds for {}", nameOf(dtype));
  if (auto size = x.graph().knownElements(x)) {
    int digits = std::min(8 * bytesOf(dtype) - isSigned(dtype), 62);
    Expr end = int64_t{1} << digits;
    x.graph().require(end - 1 - size->front(), message);
    x.graph().require(isSigned(dtype) ? size->front() + end : size->front(), message);
    return astype(x, dtype);
  }
  return astype(checked(x, fits(x, dtype), message), dtype);
}

} // namespace

std::string format_as(const Argument &x) {
  if (x.isWeak)
    return isFloat(x.array.dtype()) ? "a Python float" : "a Python int";
  return fmt::format("{}{}", nameOf(x.array.dtype()), x.array.shape());
}

std::string nameOf(DType dtype) {
  if (dtype == DType::Bool || dtype == DType::BF16)
    return dtype == DType::Bool ? "bool" : "bfloat16";
  return fmt::format("{}{}",
                     isFloat(dtype)    ? "float"
                     : isSigned(dtype) ? "int"
                                       : "uint",
                     8 * bytesOf(dtype));
}

DType floatFor(DType dtype) {
  if (isFloat(dtype))
    return dtype;
  return bytesOf(dtype) == 1 ? DType::F16 : bytesOf(dtype) == 2 ? DType::F32 : DType::F64;
}

DType resultType(DType a, DType b) {
  if (isFloat(a) == isFloat(b) || bytesOf(isFloat(a) ? b : a) == 1)
    return promoteTypes(a, b);
  return promoteTypes(floatFor(a), floatFor(b));
}

DType resultType(const Arguments &arguments) {
  if (arguments.size() == 1)
    return arguments[0].array.dtype();
  // Floats come first: i8 and u8 each fit in f16, while i16, which holds both, does not.
  DType dtype = DType::Bool;
  for (bool floats : {true, false})
    for (const Argument &x : arguments)
      if (!x.isWeak && isFloat(x.array.dtype()) == floats)
        dtype = resultType(dtype, x.array.dtype());
  for (const Argument &x : arguments)
    if (x.isWeak && !adopts(x.array.dtype(), dtype))
      dtype = isFloat(x.array.dtype()) ? DType::F64 : DType::I64;
  return dtype;
}

bool canCast(DType from, DType to, Casting casting) {
  if (casting == Casting::Safe)
    return resultType(from, to) == to;
  if (casting == Casting::SameKind)
    return levelOf(from) <= levelOf(to);
  return casting == Casting::Unsafe || from == to;
}

Array convert(const Argument &x, DType dtype, Casting casting) {
  DType from = x.array.dtype();
  if (from == dtype)
    return x.array;
  if (x.isWeak && isInteger(from) && isInteger(dtype))
    return narrowInteger(x.array, dtype);
  if (!(x.isWeak && adopts(from, dtype)) && !canCast(from, dtype, casting))
    throw TypeError("the casting rule does not allow {} to become {}", x, nameOf(dtype));
  return astype(x.array, dtype);
}

Arrays promote(const Arguments &arguments) {
  DType dtype = resultType(arguments);
  Arrays arrays;
  for (const Argument &x : arguments)
    arrays.push_back(convert(x, dtype));
  return arrays;
}

bool provablyFits(Array x, DType dtype) {
  return x.graph().knownElements(fits(x, dtype)) == std::vector<Expr>{1};
}

std::pair<Array, Array> limitsFor(Array x, DType dtype) {
  int digits = 8 * bytesOf(dtype) - isSigned(dtype);
  int held = std::min(digits, 8 * bytesOf(x.dtype()) - isSigned(x.dtype()));
  Array high = ~leftShift(~scalar(x.graph(), 0, x.dtype()), held);
  return {isSigned(dtype) && isSigned(x.dtype()) ? ~high : scalar(x.graph(), 0, x.dtype()), high};
}

std::optional<Tensor> tryEvaluate(Array x) {
  try {
    return x.graph().evaluate(x);
  } catch (const Error &) {
    return std::nullopt;
  }
}

} // namespace plait::array::numpy
