#include "frontend/array/Ops.h"

#include <algorithm>
#include <limits>
#include <numbers>

namespace plait::array {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The type of an operation on `a` and `b`.
DType commonType(const Operand &a, const Operand &b) {
  const auto *x = std::get_if<Array>(&a.value), *y = std::get_if<Array>(&b.value);
  if (x && y)
    return promoteTypes(x->dtype(), y->dtype());
  if (y)
    return commonType(b, a);
  bool isReal = std::holds_alternative<double>(a.value) || std::holds_alternative<double>(b.value);
  DType dtype = x ? x->dtype() : DType::Bool;
  if (isReal)
    return isFloat(dtype) ? dtype : DType::F32;
  return dtype == DType::Bool ? DType::I64 : dtype;
}

Array toArray(Graph &graph, const Operand &operand, DType dtype) {
  if (const auto *real = std::get_if<double>(&operand.value))
    return scalar(graph, *real, dtype);
  if (const auto *size = std::get_if<Expr>(&operand.value))
    return astype(sizeScalar(graph, *size), dtype);
  return astype(std::get<Array>(operand.value), dtype);
}

/// `a` and `b` with one type and shape.
Arrays conform(const Operand &a, const Operand &b, DType dtype) {
  for (const Operand *operand : {&a, &b})
    if (const auto *x = std::get_if<Array>(&operand->value))
      return broadcastArrays({toArray(x->graph(), a, dtype), toArray(x->graph(), b, dtype)});
  throw Error("an operation needs at least one array");
}

Array binary(std::string_view op, const Operand &a, const Operand &b,
             std::initializer_list<Attribute> attributes = {}) {
  Arrays operands = conform(a, b, commonType(a, b));
  return operands[0].graph().emit(op, operands, attributes);
}

Array compare(Comparison predicate, const Operand &a, const Operand &b) {
  return binary("compare", a, b, {{"predicate", predicate}});
}

Array unary(std::string_view op, Array x) { return x.graph().emit(op, {x}); }

Array toFloat(Array x) { return isFloat(x.dtype()) ? x : astype(x, DType::F32); }

/// Applies a formula of several steps, and rounds a half only at its end.
Array formula(Array x, Array (*steps)(Array)) {
  x = toFloat(x);
  return astype(steps(widen(x)), x.dtype());
}

/// Whether a truncated division by `divisor` that left `rest` has rounded up.
Array roundedUp(Array rest, Array divisor) {
  return notEqual(rest, 0) & notEqual(less(rest, 0), less(divisor, 0));
}

/// The other leg of a right triangle whose hypotenuse is 1.
Array otherLeg(Array x) { return sqrt((1 - x) * (1 + x)); }

/// Negates `x` where `like` is negative. Unlike `abs`, it has a slope at 0, so that a smooth
/// function that is built from it has its right derivatives there.
Array mirror(Array x, Array like) { return where(less(like, 0), -x, x); }

/// Beyond this, x*x + 1 and x*x - 1 are x*x even in f64.
constexpr double kHuge = 0x1p28;

} // namespace

DType promoteTypes(DType a, DType b) {
  if (a == b || b == DType::Bool)
    return a;
  if (a == DType::Bool)
    return b;
  if (isFloat(a) != isFloat(b))
    return isFloat(a) ? a : b;
  if (isHalf(a) && isHalf(b))
    return DType::F32;
  if (infoOf(a).kind == infoOf(b).kind)
    return bytesOf(a) > bytesOf(b) ? a : b;
  auto signedBytes = [](DType dtype) { return bytesOf(dtype) * (isSigned(dtype) ? 1 : 2); };
  for (DType dtype : {DType::I16, DType::I32, DType::I64})
    if (bytesOf(dtype) >= std::max(signedBytes(a), signedBytes(b)))
      return dtype;
  return DType::F64;
}

Array astype(Array x, DType dtype) {
  return x.dtype() == dtype ? x : x.graph().emit("cast", {x}, {{"dtype", dtype}});
}

Array bitcast(Array x, DType to) {
  return x.dtype() == to ? x : x.graph().emit("bitcast", {x}, {{"dtype", to}});
}

Array widen(Array x) { return astype(x, accumulatorOf(x.dtype())); }

Array add(const Operand &a, const Operand &b) { return binary("add", a, b); }
Array subtract(const Operand &a, const Operand &b) { return binary("sub", a, b); }
Array multiply(const Operand &a, const Operand &b) { return binary("mul", a, b); }
Array divide(const Operand &a, const Operand &b) { return binary("div", a, b); }
Array fmod(const Operand &a, const Operand &b) { return binary("rem", a, b); }
Array power(const Operand &a, const Operand &b) { return binary("pow", a, b); }
Array minimum(const Operand &a, const Operand &b) { return binary("min", a, b); }
Array maximum(const Operand &a, const Operand &b) { return binary("max", a, b); }

Array remainder(const Operand &a, const Operand &b) {
  Array rest = fmod(a, b);
  Array divisor = toArray(rest.graph(), b, rest.dtype());
  Array result = where(roundedUp(rest, divisor), rest + divisor, rest);
  return isFloat(rest.dtype()) ? where(less(divisor, 0), -abs(result), abs(result)) : result;
}

Array floorDivide(const Operand &a, const Operand &b) {
  DType dtype = commonType(a, b);
  Arrays operands = conform(a, b, dtype);
  Array x = widen(operands[0]), y = widen(operands[1]), rest = fmod(x, y);
  Array excess = astype(roundedUp(rest, y), x.dtype());
  if (!isFloat(dtype))
    return x / y - excess;
  // floor(x / y) would be one too large where the quotient rounds up to a whole number.
  Array near = (x - rest) / y - excess;
  Array whole = where(greater(near - floor(near), 0.5), ceil(near), floor(near));
  return astype(where(equal(y, 0) | equal(near, 0), floor(x / y), whole), dtype);
}

Array clip(Array x, const Operand &low, const Operand &high) {
  return minimum(maximum(x, low), high);
}

Array negative(Array x) { return unary("neg", x); }
Array abs(Array x) { return unary("abs", x); }
Array sign(Array x) { return where(greater(x, 0), 1, where(less(x, 0), -1, stopGradient(x))); }
Array square(Array x) { return x * x; }
Array reciprocal(Array x) { return 1.0 / x; }

Array floor(Array x) { return isFloat(x.dtype()) ? unary("floor", x) : x; }
Array ceil(Array x) { return isFloat(x.dtype()) ? unary("ceil", x) : x; }
Array round(Array x) { return isFloat(x.dtype()) ? unary("round", x) : x; }

Array sqrt(Array x) { return unary("sqrt", toFloat(x)); }
Array exp(Array x) { return unary("exp", toFloat(x)); }
Array expm1(Array x) { return unary("expm1", toFloat(x)); }
Array log(Array x) { return unary("log", toFloat(x)); }
Array log1p(Array x) { return unary("log1p", toFloat(x)); }
Array erf(Array x) { return unary("erf", toFloat(x)); }
Array sigmoid(Array x) { return unary("logistic", toFloat(x)); }
Array sin(Array x) { return unary("sin", toFloat(x)); }
Array cos(Array x) { return unary("cos", toFloat(x)); }
Array tanh(Array x) { return unary("tanh", toFloat(x)); }

Array tan(Array x) {
  return formula(x, [](Array x) { return sin(x) / cos(x); });
}

Array arcsin(Array x) {
  return formula(x, [](Array x) { return arctan2(x, otherLeg(x)); });
}

Array arccos(Array x) {
  return formula(x, [](Array x) { return arctan2(otherLeg(x), x); });
}

Array arctan(Array x) { return arctan2(x, 1); }

Array arctan2(const Operand &y, const Operand &x) {
  DType dtype = commonType(y, x);
  Arrays operands = conform(y, x, isFloat(dtype) ? dtype : DType::F32);
  return operands[0].graph().emit("atan2", operands);
}

// sinh and cosh halve their argument, since exp(x) overflows a little before they do.
Array sinh(Array x) {
  return formula(x, [](Array x) {
    Array up = expm1(x * 0.5), down = expm1(x * -0.5);
    return (up - down) * ((up + down) * 0.5 + 1);
  });
}

Array cosh(Array x) {
  return formula(x, [](Array x) {
    Array root = exp(mirror(x, x) * 0.5);
    return root * 0.5 * root + 0.5 / square(root);
  });
}

Array arcsinh(Array x) {
  return formula(x, [](Array x) {
    // Each form sees only the elements that it is for, or the others' gradients would be NaN.
    Array magnitude = mirror(x, x), isHuge = greater(magnitude, kHuge);
    Array a = where(isHuge, 0, magnitude), huge = where(isHuge, magnitude, 1);
    Array moderate = log1p(a * (1 + a / (1 + sqrt(1 + square(a)))));
    return mirror(where(isHuge, log(huge) + std::numbers::ln2, moderate), x);
  });
}

Array arccosh(Array x) {
  return formula(x, [](Array x) {
    Array moderate = log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
    return where(greater(x, kHuge), log(x) + std::numbers::ln2, moderate);
  });
}

Array arctanh(Array x) {
  return formula(x, [](Array x) { return (log1p(x) - log1p(-x)) * 0.5; });
}

Array bitwiseAnd(const Operand &a, const Operand &b) { return binary("and", a, b); }
Array bitwiseOr(const Operand &a, const Operand &b) { return binary("or", a, b); }
Array bitwiseXor(const Operand &a, const Operand &b) { return binary("xor", a, b); }
Array bitwiseNot(Array x) { return unary("not", x); }
Array leftShift(const Operand &a, const Operand &b) { return binary("shl", a, b); }
Array rightShift(const Operand &a, const Operand &b) { return binary("shr", a, b); }

Array equal(const Operand &a, const Operand &b) { return compare(Comparison::Eq, a, b); }
Array notEqual(const Operand &a, const Operand &b) { return compare(Comparison::Ne, a, b); }
Array less(const Operand &a, const Operand &b) { return compare(Comparison::Lt, a, b); }
Array lessEqual(const Operand &a, const Operand &b) { return compare(Comparison::Le, a, b); }
Array greater(const Operand &a, const Operand &b) { return less(b, a); }
Array greaterEqual(const Operand &a, const Operand &b) { return lessEqual(b, a); }
Array isNan(Array x) { return notEqual(x, x); }
Array isInf(Array x) { return equal(abs(x), kInfinity); }
Array isFinite(Array x) { return less(abs(x), kInfinity); }

Array where(Array condition, const Operand &onTrue, const Operand &onFalse) {
  Graph &graph = condition.graph();
  DType dtype = commonType(onTrue, onFalse);
  return graph.emit("select",
                    broadcastArrays({astype(condition, DType::Bool), toArray(graph, onTrue, dtype),
                                     toArray(graph, onFalse, dtype)}));
}

} // namespace plait::array
