#include "frontend/array/numpy/Reductions.h"

#include "frontend/array/Ops.h"
#include "frontend/array/numpy/Ufuncs.h"

#include <limits>

namespace plait::array::numpy {
namespace {

DType workingType(std::string_view name, DType dtype) {
  if (name.starts_with("logical_"))
    return DType::Bool;
  if (isFloat(dtype) || (name != "add" && name != "multiply"))
    return dtype;
  return isUnsigned(dtype) ? DType::U64 : DType::I64;
}

double neutralOf(Reduction reduction, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (reduction == Reduction::Max)
    return dtype == DType::Bool ? 0 : -kInfinity;
  return reduction == Reduction::Min ? kInfinity : reduction == Reduction::Mul ? 1 : 0;
}

Array maskFor(Array x, Array mask) {
  return broadcastTo(convert(mask, DType::Bool, Casting::Safe), x.shape());
}

/// How many elements each result stands for.
Array countOf(Array x, const ReduceOptions &options, DType dtype) {
  if (options.where)
    return sum(astype(maskFor(x, *options.where), dtype), options.axes, options.keepDims);
  Expr count = 1;
  for (int64_t axis : options.axes)
    count = count * x.size(axis);
  return astype(sizeScalar(x.graph(), count), dtype);
}

DType meanType(Array x, const ReduceOptions &options) {
  return options.dtype.value_or(isFloat(x.dtype()) ? x.dtype() : DType::F64);
}

/// The sum, divided by the number of elements less `correction`. Halves stay widened.
Array average(Array x, ReduceOptions options, double correction) {
  options.dtype = accumulatorOf(meanType(x, options));
  DType real = isFloat(*options.dtype) ? *options.dtype : DType::F64;
  Array count = countOf(x, options, real);
  return astype(reduce("add", x, options), real) /
         (correction == 0 ? count : maximum(count - correction, 0));
}

} // namespace

Reduction reductionOf(std::string_view name, DType dtype) {
  bool isBool = dtype == DType::Bool;
  if (name == "minimum" ||
      (isBool && (name == "multiply" || name == "logical_and" || name == "bitwise_and")))
    return Reduction::Min;
  if (name == "maximum" ||
      (isBool && (name == "add" || name == "logical_or" || name == "bitwise_or")))
    return Reduction::Max;
  if (name == "add" || name == "multiply")
    return name == "add" ? Reduction::Add : Reduction::Mul;
  throw TypeError("elements of {} cannot be combined with {}; they can with add, multiply, "
                  "minimum, maximum, logical_and and logical_or",
                  nameOf(dtype), name);
}

Array reduce(std::string_view name, Array x, const ReduceOptions &options) {
  DType dtype = options.dtype.value_or(workingType(name, x.dtype()));
  Reduction reduction = reductionOf(name, dtype);
  if ((name == "minimum" || name == "maximum") && !options.initial) {
    if (options.where)
      throw Error("the {} of the elements that `where` picks needs `initial`", name);
    for (int64_t axis : options.axes)
      x.graph().require(x.size(axis) - 1, fmt::format("an empty axis has no {}", name));
  }
  x = astype(x, dtype);
  if (options.where)
    x = where(maskFor(x, *options.where), x, scalar(x.graph(), neutralOf(reduction, dtype), dtype));
  Array result = array::reduce(reduction, x, options.axes, options.keepDims);
  if (!options.initial)
    return result;
  return applyUfunc(name, {reshape(convert(*options.initial, dtype), {}), result});
}

Array accumulate(std::string_view name, Array x, int64_t axis, std::optional<DType> dtype) {
  x = astype(x, dtype.value_or(workingType(name, x.dtype())));
  return x.graph().emit(
      "scan", {x},
      {{"combiner", reductionOf(name, x.dtype())}, {"axis", normalizeAxis(axis, x.rank())}});
}

Array mean(Array x, const ReduceOptions &options) {
  return astype(average(x, options, 0), meanType(x, options));
}

Array variance(Array x, const ReduceOptions &options, double correction) {
  ReduceOptions inner = options;
  inner.keepDims = true;
  Array center = average(x, inner, 0);
  Array deviations = astype(x, center.dtype()) - center;
  return astype(average(square(deviations), options, correction), meanType(x, options));
}

} // namespace plait::array::numpy
