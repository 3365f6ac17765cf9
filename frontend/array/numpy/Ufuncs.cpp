#include "frontend/array/numpy/Ufuncs.h"

#include "frontend/array/Ops.h"

#include <algorithm>
#include <cmath>
#include <fmt/ranges.h>
#include <numbers>

namespace plait::array::numpy {
namespace {

/// The types that a ufunc computes in.
enum class Domain : uint8_t {
  All,
  Numbers,        ///< Bools are refused.
  BoolsAsBytes,   ///< Bools become i8.
  Bits,           ///< Floats are refused.
  Shifts,         ///< Bools become i8, and floats are refused.
  Floats,         ///< Anything else becomes the smallest float that holds it.
  Quotients,      ///< Anything but a float becomes f64.
  Doubles,        ///< Everything becomes f64.
  Truths,         ///< Everything becomes bool.
  ExactlyCompared ///< As `All`, but integers are never rounded or refused.
};

using Unary = Array (*)(Array);
using Binary = Array (*)(Array, Array);

struct Ufunc {
  std::string_view name;
  Domain domain;
  std::variant<Unary, Binary> function;
};

bool isBool(Array x) { return x.dtype() == DType::Bool; }

template <Array (*kFunction)(const Operand &, const Operand &)> Array of(Array a, Array b) {
  return kFunction(a, b);
}

/// On bools a sum is "any" and a product "all", which counting in floats decides at any length.
template <typename Contract> Array contract(Arrays arrays, Contract function) {
  DType dtype = arrays[0].dtype();
  for (Array &x : arrays)
    x = isBool(x) ? astype(x, DType::F32) : x;
  return astype(function(arrays), dtype);
}

Array raise(Array base, Array exponent) {
  if (isSigned(exponent.dtype()))
    exponent = checked(exponent, greaterEqual(exponent, 0),
                       "integers cannot be raised to negative integer powers");
  return power(base, exponent);
}

Array signOf(Array x) { return where(equal(x, 0), 0, sign(x)); }
Array step(Array x, Array atZero) { return where(equal(x, 0), atZero, maximum(sign(x), 0)); }

Array scaled(Array x, double factor) { return astype(widen(x) * factor, x.dtype()); }

constexpr double kDegree = std::numbers::pi / 180;

using enum Domain;

constexpr Ufunc kUfuncs[] = {
    {"add", All, [](Array a, Array b) { return isBool(a) ? a | b : a + b; }},
    {"subtract", Numbers, of<subtract>},
    {"multiply", All, [](Array a, Array b) { return isBool(a) ? a & b : a * b; }},
    {"divide", Quotients, of<divide>},
    {"floor_divide", BoolsAsBytes, of<floorDivide>},
    {"remainder", BoolsAsBytes, of<remainder>},
    {"fmod", BoolsAsBytes, of<fmod>},
    {"power", BoolsAsBytes, raise},
    {"float_power", Doubles, of<power>},
    {"matmul", All,
     [](Array a, Array b) {
       return contract({a, b}, [](const Arrays &x) { return matmul(x[0], x[1]); });
     }},
    {"minimum", All, of<minimum>},
    {"maximum", All, of<maximum>},
    {"fmin", All, [](Array a, Array b) { return where(lessEqual(a, b) | isNan(b), a, b); }},
    {"fmax", All, [](Array a, Array b) { return where(lessEqual(b, a) | isNan(b), a, b); }},
    {"negative", Numbers, negative},
    {"positive", Numbers, [](Array x) { return x; }},
    {"conjugate", BoolsAsBytes, [](Array x) { return x; }},
    {"absolute", All, [](Array x) { return isBool(x) ? x : abs(x); }},
    {"fabs", Floats, Unary(abs)},
    {"sign", Numbers, signOf},
    {"square", BoolsAsBytes, square},
    {"reciprocal", BoolsAsBytes, [](Array x) { return 1 / x; }},
    {"floor", All, Unary(floor)},
    {"ceil", All, Unary(ceil)},
    {"trunc", All, [](Array x) { return isFloat(x.dtype()) ? trunc(x) : x; }},
    {"rint", Floats, Unary(round)},
    {"sqrt", Floats, Unary(sqrt)},
    {"cbrt", Floats, Unary(cbrt)},
    {"exp", Floats, Unary(exp)},
    {"exp2", Floats, [](Array x) { return power(2, x); }},
    {"expm1", Floats, Unary(expm1)},
    {"log", Floats, Unary(log)},
    {"log1p", Floats, Unary(log1p)},
    {"log2", Floats, [](Array x) { return logarithm(x, 2); }},
    {"log10", Floats, [](Array x) { return logarithm(x, 10); }},
    {"logaddexp", Floats, logAddExp},
    {"erf", Floats, Unary(erf)},
    {"expit", Floats, sigmoid},
    {"sin", Floats, Unary(sin)},
    {"cos", Floats, Unary(cos)},
    {"tan", Floats, Unary(tan)},
    {"arcsin", Floats, arcsin},
    {"arccos", Floats, arccos},
    {"arctan", Floats, arctan},
    {"arctan2", Floats, of<arctan2>},
    {"sinh", Floats, Unary(sinh)},
    {"cosh", Floats, Unary(cosh)},
    {"tanh", Floats, Unary(tanh)},
    {"arcsinh", Floats, arcsinh},
    {"arccosh", Floats, arccosh},
    {"arctanh", Floats, arctanh},
    {"hypot", Floats, Binary(hypot)},
    {"deg2rad", Floats, [](Array x) { return scaled(x, kDegree); }},
    {"rad2deg", Floats, [](Array x) { return scaled(x, 1 / kDegree); }},
    {"heaviside", Floats, step},
    {"signbit", Floats, Unary(signbit)},
    {"copysign", Floats, Binary(copysign)},
    {"nextafter", Floats, nextAfter},
    {"isnan", All, isNan},
    {"isinf", Floats, isInf},
    {"isfinite", Floats, isFinite},
    {"bitwise_and", Bits, of<bitwiseAnd>},
    {"bitwise_or", Bits, of<bitwiseOr>},
    {"bitwise_xor", Bits, of<bitwiseXor>},
    {"invert", Bits, bitwiseNot},
    {"left_shift", Shifts, of<leftShift>},
    {"right_shift", Shifts, of<rightShift>},
    {"logical_and", Truths, of<bitwiseAnd>},
    {"logical_or", Truths, of<bitwiseOr>},
    {"logical_xor", Truths, of<bitwiseXor>},
    {"logical_not", Truths, bitwiseNot},
    {"equal", ExactlyCompared, of<equal>},
    {"not_equal", ExactlyCompared, of<notEqual>},
    {"less", ExactlyCompared, of<less>},
    {"less_equal", ExactlyCompared, of<lessEqual>},
    {"greater", ExactlyCompared, of<greater>},
    {"greater_equal", ExactlyCompared, of<greaterEqual>},
};

const Ufunc &findUfunc(std::string_view name, size_t arity) {
  const Ufunc *ufunc = std::ranges::find(kUfuncs, name, &Ufunc::name);
  if (ufunc == std::end(kUfuncs) || ufunc->function.index() + 1 != arity)
    throw TypeError("there is no ufunc '{}' of {} operands", name, arity);
  return *ufunc;
}

/// The type in which a domain computes on `dtype`, if it does.
std::optional<DType> admit(Domain domain, DType dtype) {
  if ((domain == Numbers && dtype == DType::Bool) ||
      ((domain == Bits || domain == Shifts) && isFloat(dtype)))
    return std::nullopt;
  if ((domain == BoolsAsBytes || domain == Shifts) && dtype == DType::Bool)
    return DType::I8;
  if (domain == Doubles || (domain == Quotients && !isFloat(dtype)))
    return DType::F64;
  return domain == Floats ? floatFor(dtype) : domain == Truths ? DType::Bool : dtype;
}

std::optional<DType> chooseType(Domain domain, const Arguments &arguments) {
  DType first = arguments.front().array.dtype(), last = arguments.back().array.dtype();
  if (domain == Floats && isInteger(first) && isInteger(last) &&
      std::ranges::none_of(arguments, &Argument::isWeak))
    return resultType(floatFor(first), floatFor(last));
  return admit(domain, resultType(arguments));
}

/// Two integers of one type that are ordered as the given ones are.
Arrays orderedAlike(const Argument &a, const Argument &b) {
  auto typed = [](const Argument &x, Array other) {
    return x.isWeak && provablyFits(x.array, other.dtype()) ? astype(x.array, other.dtype())
                                                            : x.array;
  };
  Array x = typed(a, b.array), y = typed(b, x);
  if (!isFloat(resultType(x.dtype(), y.dtype())))
    return promote({x, y});
  Array isBelow = less(x, 0), isAbove = less(y, 0);
  auto moved = [&](Array z, Array isLess) {
    return where(isBelow | isAbove, astype(~isLess, DType::U64), astype(z, DType::U64));
  };
  return {moved(x, isBelow), moved(y, isAbove)};
}

Arrays convertAll(const Ufunc &ufunc, const Arguments &arguments, const UfuncOptions &options) {
  auto holdsIntegers = [](const Argument &x) { return isInteger(x.array.dtype()); };
  if (ufunc.domain == ExactlyCompared && std::ranges::all_of(arguments, holdsIntegers))
    return orderedAlike(arguments[0], arguments[1]);
  std::optional<DType> dtype = chooseType(ufunc.domain, arguments);
  if (options.dtype && *options.dtype != DType::Bool)
    dtype = admit(ufunc.domain, *options.dtype);
  if (!dtype)
    throw TypeError("{} is not defined for {}", ufunc.name, fmt::join(arguments, " and "));
  Arrays arrays;
  for (const Argument &x : arguments)
    arrays.push_back(
        convert(x, *dtype, ufunc.domain == Truths ? Casting::Unsafe : options.casting));
  return arrays;
}

/// NumPy takes the root for this power, which differs at -0.0 and -inf. So it is also quick.
bool isSquareRoot(std::string_view name, const Arguments &arguments) {
  if (name != "power" || !arguments[1].isWeak || !isFloat(arguments[1].array.dtype()))
    return false;
  std::optional<Tensor> exponent = tryEvaluate(arguments[1].array);
  return exponent && exponent->as<double>()[0] == 0.5;
}

Array compute(const Ufunc &ufunc, const Arguments &arguments, const UfuncOptions &options) {
  Arrays x = convertAll(ufunc, arguments, options);
  if (isSquareRoot(ufunc.name, arguments))
    return sqrt(x[0]);
  return x.size() == 1 ? std::get<Unary>(ufunc.function)(x[0])
                       : std::get<Binary>(ufunc.function)(x[0], x[1]);
}

} // namespace

Array applyUfunc(std::string_view name, const Arguments &arguments, const UfuncOptions &options) {
  const Ufunc &ufunc = findUfunc(name, arguments.size());
  Array result = compute(ufunc, arguments, options);
  auto call = [&] { return fmt::format("{} of {}", name, fmt::join(arguments, " and ")); };
  if (options.dtype && result.dtype() != *options.dtype)
    throw TypeError("{} cannot give {}", call(), nameOf(*options.dtype));
  if (options.where && (!options.out || !isBool(*options.where)))
    throw TypeError("`where` takes bools, and needs `out` for the elements that it leaves out");
  if (!options.out)
    return result;
  if (name != "matmul" && broadcastsTo(result.shape(), options.out->shape()))
    result = broadcastTo(result, options.out->shape());
  result = store(result, *options.out, options.casting, call());
  return options.where ? where(broadcastTo(*options.where, result.shape()), result, *options.out)
                       : result;
}

Array store(Array result, Array target, Casting casting, std::string_view source) {
  auto refusal = [&](std::string_view reason) {
    return fmt::format("{} gives {}, which cannot be stored in {}: {}", source, Argument(result),
                       Argument(target), reason);
  };
  if (!canCast(result.dtype(), target.dtype(), casting))
    throw TypeError("{}", refusal("convert with astype, or compute a new array"));
  if (!std::ranges::equal(result.shape(), target.shape(), std::not_fn(provablyUnequal)))
    throw Error("{}", refusal("writing to an array never changes its shape"));
  return withShape(astype(result, target.dtype()), target.shape());
}

Array clip(Array x, const std::optional<Argument> &low, const std::optional<Argument> &high) {
  // A bound beyond the far end of the type is an overflow; one beyond its own end does nothing.
  Arguments all{x};
  DType dtype = x.dtype();
  auto loosened = [&](const Argument &bound, bool isLow) -> Argument {
    if (!bound.isWeak || !isInteger(bound.array.dtype()) || !isInteger(dtype))
      return bound;
    auto [least, most] = limitsFor(bound.array, dtype);
    return {isLow ? maximum(bound.array, least) : minimum(bound.array, most), true};
  };
  if (low)
    all.push_back(loosened(*low, true));
  if (high)
    all.push_back(loosened(*high, false));
  Arrays arrays = promote(all);
  Array raised = low ? maximum(arrays[0], arrays[1]) : arrays[0];
  return high ? minimum(raised, arrays.back()) : raised;
}

Array choose(Array condition, const Argument &onTrue, const Argument &onFalse) {
  Arrays choices = promote({onTrue, onFalse});
  return where(condition, choices[0], choices[1]);
}

Array roundTo(Array x, int64_t decimals) {
  if (isInteger(x.dtype()) && decimals >= 0)
    return x;
  if (decimals == 0)
    return applyUfunc("rint", {x});
  if (isBool(x))
    throw TypeError("bools cannot be rounded to {} decimals", decimals);
  Array real = isFloat(x.dtype()) ? x : astype(x, DType::F64);
  double factor = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  real = decimals > 0 ? round(real * factor) / factor : round(real / factor) * factor;
  return astype(real, x.dtype());
}

Array einsum(std::string_view equation, const Arguments &operands) {
  if (operands.empty())
    throw Error("an einsum needs an operand");
  return contract(promote(operands), std::bind_front(array::einsum, equation));
}

} // namespace plait::array::numpy
