"""Functions of each element."""

import builtins
import functools
from collections.abc import Sequence
from typing import overload

import numpy as np

import plait
from plait._array import Array, Operand, argument, as_array, result, value_of
from plait._core import Error, ops
from plait.numpy._arguments import as_inexact, deliver
from plait.numpy._dtypes import finfo
from plait.numpy._eager import traceable
from plait.numpy._ufunc import Ufunc

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "allclose", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "around", "array_equal", "asin", "asinh", "atan", "atan2",
    "atanh", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil", "clip", "conj", "conjugate", "copysign",
    "cos", "cosh", "deg2rad", "degrees", "divide", "divmod", "equal", "erf", "exp", "exp2", "expit",
    "expm1", "fabs", "fix", "float_power", "floor", "floor_divide", "fmax", "fmin", "fmod",
    "greater", "greater_equal", "heaviside", "hypot", "imag", "invert", "isclose", "isfinite",
    "isinf", "isnan", "isneginf", "isposinf", "left_shift", "less", "less_equal", "log", "log1p",
    "log2", "log10", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor",
    "maximum", "minimum", "mod", "multiply", "nan_to_num", "negative", "nextafter", "not_equal",
    "polyval", "positive", "pow", "power", "rad2deg", "radians", "real", "reciprocal", "remainder",
    "right_shift", "rint", "round", "select", "sign", "signbit", "sin", "sinc", "sinh", "sqrt",
    "square", "subtract", "tan", "tanh", "true_divide", "trunc", "where",
]  # fmt: skip

add = Ufunc("add", 2, "The sum. On bools, `or`.")
subtract = Ufunc("subtract", 2, "The difference.")
multiply = Ufunc("multiply", 2, "The product. On bools, `and`.")
divide = true_divide = Ufunc("divide", 2, "The quotient, which for integers is float64.")
floor_divide = Ufunc("floor_divide", 2, "The quotient, rounded down.")
remainder = mod = Ufunc("remainder", 2, "The remainder, with the sign of the divisor.")
fmod = Ufunc("fmod", 2, "The remainder, with the sign of the dividend.")
power = pow = Ufunc("power", 2, "The power. An integer has no negative powers.")
float_power = Ufunc("float_power", 2, "The power, in float64.")
minimum = Ufunc("minimum", 2, "The smaller, or NaN if either is.")
maximum = Ufunc("maximum", 2, "The larger, or NaN if either is.")
fmin = Ufunc("fmin", 2, "The smaller, ignoring a NaN.")
fmax = Ufunc("fmax", 2, "The larger, ignoring a NaN.")
negative = Ufunc("negative", 1, "The negation.")
positive = Ufunc("positive", 1, "The number itself.")
conjugate = conj = Ufunc("conjugate", 1, "The number itself, since it is real.")
absolute = abs = Ufunc("absolute", 1, "The absolute value.")
fabs = Ufunc("fabs", 1, "The absolute value, as a float.")
sign = Ufunc("sign", 1, "-1, 0 or 1, or NaN for NaN.")
square = Ufunc("square", 1, "The square.")
reciprocal = Ufunc("reciprocal", 1, "1 / x, in the type of x.")

floor = Ufunc("floor", 1, "Rounds down.")
ceil = Ufunc("ceil", 1, "Rounds up.")
trunc = fix = Ufunc("trunc", 1, "Rounds toward zero.")
rint = Ufunc("rint", 1, "Rounds to the nearest whole float, ties to even.")

sqrt = Ufunc("sqrt", 1, "The square root.")
cbrt = Ufunc("cbrt", 1, "The cube root.")
exp = Ufunc("exp", 1, "e to the x.")
exp2 = Ufunc("exp2", 1, "2 to the x.")
expm1 = Ufunc("expm1", 1, "exp(x) - 1, accurate near 0.")
log = Ufunc("log", 1, "The natural logarithm.")
log1p = Ufunc("log1p", 1, "log(1 + x), accurate near 0.")
log2 = Ufunc("log2", 1, "The logarithm to base 2.")
log10 = Ufunc("log10", 1, "The logarithm to base 10.")
logaddexp = Ufunc("logaddexp", 2, "log(exp(a) + exp(b)), without overflow.")
erf = Ufunc("erf", 1, "The error function, as in scipy.special.")
expit = Ufunc("expit", 1, "1 / (1 + exp(-x)), as in scipy.special.")

sin = Ufunc("sin", 1, "The sine.")
cos = Ufunc("cos", 1, "The cosine.")
tan = Ufunc("tan", 1, "The tangent.")
arcsin = asin = Ufunc("arcsin", 1, "The inverse sine.")
arccos = acos = Ufunc("arccos", 1, "The inverse cosine.")
arctan = atan = Ufunc("arctan", 1, "The inverse tangent.")
arctan2 = atan2 = Ufunc("arctan2", 2, "The angle of a point, given as y and x.")
sinh = Ufunc("sinh", 1, "The hyperbolic sine.")
cosh = Ufunc("cosh", 1, "The hyperbolic cosine.")
tanh = Ufunc("tanh", 1, "The hyperbolic tangent.")
arcsinh = asinh = Ufunc("arcsinh", 1, "The inverse hyperbolic sine.")
arccosh = acosh = Ufunc("arccosh", 1, "The inverse hyperbolic cosine.")
arctanh = atanh = Ufunc("arctanh", 1, "The inverse hyperbolic tangent.")
hypot = Ufunc("hypot", 2, "sqrt(a**2 + b**2), without overflow.")
deg2rad = radians = Ufunc("deg2rad", 1, "Converts degrees to radians.")
rad2deg = degrees = Ufunc("rad2deg", 1, "Converts radians to degrees.")

heaviside = Ufunc("heaviside", 2, "0 below zero, 1 above, and the second operand at zero.")
signbit = Ufunc("signbit", 1, "Whether the sign is negative, as that of -0.0 is. False for NaN.")
copysign = Ufunc("copysign", 2, "The first operand with the sign of the second.")
nextafter = Ufunc("nextafter", 2, "The float next to the first operand, toward the second.")
isnan = Ufunc("isnan", 1, "Whether it is NaN.")
isinf = Ufunc("isinf", 1, "Whether it is infinite.")
isfinite = Ufunc("isfinite", 1, "Whether it is neither infinite nor NaN.")

bitwise_and = Ufunc("bitwise_and", 2, "a & b.")
bitwise_or = Ufunc("bitwise_or", 2, "a | b.")
bitwise_xor = Ufunc("bitwise_xor", 2, "a ^ b.")
invert = bitwise_invert = bitwise_not = Ufunc("invert", 1, "~x.")
left_shift = bitwise_left_shift = Ufunc("left_shift", 2, "a << b.")
right_shift = bitwise_right_shift = Ufunc("right_shift", 2, "a >> b, which keeps the sign.")
logical_and = Ufunc("logical_and", 2, "Whether neither is zero.")
logical_or = Ufunc("logical_or", 2, "Whether either is not zero.")
logical_xor = Ufunc("logical_xor", 2, "Whether exactly one is zero.")
logical_not = Ufunc("logical_not", 1, "Whether it is zero.")

equal = Ufunc("equal", 2, "a == b.")
not_equal = Ufunc("not_equal", 2, "a != b.")
less = Ufunc("less", 2, "a < b.")
less_equal = Ufunc("less_equal", 2, "a <= b.")
greater = Ufunc("greater", 2, "a > b.")
greater_equal = Ufunc("greater_equal", 2, "a >= b.")


@traceable
def divmod(x1: Operand, x2: Operand, /) -> tuple[Array, Array]:
    """`floor_divide` and `remainder`."""
    return floor_divide(x1, x2), remainder(x1, x2)


@traceable
def clip(
    a: Operand,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    out: Operand | None = None,
    *,
    min: Operand | None = None,
    max: Operand | None = None,
) -> Array:
    """Limits the elements to a range, whose ends go by either pair of names."""
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise Error("clip got a bound under both of its names")
    ends = (min if a_min is None else a_min, max if a_max is None else a_max)
    low, high = (None if end is None else argument(end) for end in ends)
    return deliver(ops.clip(value_of(a), low, high), out, "clip")


@traceable
def round(a: Operand, decimals: int = 0, out: Operand | None = None) -> Array:
    """Rounds to a number of decimals, ties to even."""
    return deliver(ops.round(value_of(a), decimals), out, "round")


around = round


@traceable
def real(val: Operand) -> Array:
    """The array itself, since it is real."""
    return as_array(val)


@traceable
def imag(val: Operand) -> Array:
    """Zeros, since the array is real."""
    x = as_array(val)
    return result(ops.broadcast_to(value_of(np.zeros((), x.dtype)), x.shape))


@overload
def where(condition: Operand, /) -> tuple[Array, ...]: ...
@overload
def where(condition: Operand, x: Operand, y: Operand, /) -> Array: ...
def where(
    condition: Operand, x: Operand | None = None, y: Operand | None = None, /
) -> Array | tuple[Array, ...]:
    """`x` where the condition holds, and `y` elsewhere. With neither, `nonzero`."""
    if x is None and y is None:
        return plait.numpy.nonzero(condition)
    if x is None or y is None:
        raise Error("where takes both x and y, or neither")
    return _where(condition, x, y)


@traceable
def _where(condition: Operand, x: Operand, y: Operand) -> Array:
    arrays = [as_array(operand) for operand in (condition, x, y)]
    value = ops.where(arrays[0].value, argument(arrays[1]), argument(arrays[2]))
    return Array(value)._ordered_like(arrays)


@traceable
def select(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> Array:
    """For each element, the choice whose condition is the first to hold."""
    *choices, otherwise = map(Array, ops.promote([argument(x) for x in (*choicelist, default)]))
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        otherwise = where(condition, choice, otherwise)
    return otherwise


@traceable
def isposinf(x: Operand) -> Array:
    """Whether it is positive infinity."""
    return equal(x, np.inf)


@traceable
def isneginf(x: Operand) -> Array:
    """Whether it is negative infinity."""
    return equal(x, -np.inf)


@traceable
def nan_to_num(
    x: Operand, *, nan: Operand = 0.0, posinf: Operand | None = None, neginf: Operand | None = None
) -> Array:
    """Replaces NaNs and infinities, the latter by default with the largest finite numbers."""
    array = as_array(x)
    if array.dtype.kind in "biu":
        return result(array.value)
    largest = float(finfo(array.dtype).max)
    values = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    cases = isnan(array), isposinf(array), isneginf(array)
    return result(select(cases, [as_array(v).astype(array.dtype) for v in values], array).value)


@traceable
def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether |a - b| <= atol + rtol * |b|."""
    x, y = as_array(a), as_array(b)
    y = y * 1.0 if y.weak else as_inexact(y)
    tolerance = builtins.abs(y) * rtol + atol  # The operators keep Python's numbers weak.
    close = less_equal(absolute(x - y), tolerance) & isfinite(y) | equal(x, y)
    return close | isnan(x) & isnan(y) if equal_nan else close


@traceable
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether `isclose` holds everywhere."""
    return isclose(a, b, rtol, atol, equal_nan).all()


@traceable
def array_equal(a1: Operand, a2: Operand) -> Array:
    """Whether the shapes and all elements are equal."""
    x, y = as_array(a1), as_array(a2)
    return equal(x, y).all() if x.shape == y.shape else as_array(np.False_)


@traceable
def sinc(x: Operand) -> Array:
    """sin(pi * x) / (pi * x), and 1 at 0."""
    angle = multiply(np.pi, x)
    safe = where(angle == 0, 1, angle)
    return result(where(angle == 0, 1, sin(safe) / safe).value)


@traceable
def polyval(p: Operand, x: Operand) -> Array:
    """The polynomial whose coefficients are `p`, the highest first."""
    point = result(value_of(x))
    return functools.reduce(lambda total, term: total * point + term, as_array(p), imag(point))
