"""Ops on each element."""

import operator

import numpy as np

from plait._core import Value, ops
from plait._torch.lowerings.promotion import arithmetic, comparison, exact, operand
from plait._torch.nodes import aten
from plait._torch.table import Call, Scalar, is_number, lowers
from plait._torch.tensors import DType, is_float

_SAME_NAME = """abs acos acosh asin asinh atan atan2 atanh ceil cos cosh erf exp expm1 floor hypot
    log log1p round sin sinh sqrt tan tanh trunc"""


def _scaled(x: Value, factor: Scalar) -> Value:
    if is_number(factor, 1):
        return x
    return x * (factor.astype(x.dtype) if isinstance(factor, Value) else factor)


def _divisor(x: Value) -> Value:
    return x if is_float(x.dtype) else ops.checked(x, x.ne(0), "an integer is divided by zero")


def _elu(x: Value, alpha: Value, scale: Value, input_scale: Value) -> Value:
    return (x > 0).select(x * scale, (x * input_scale).expm1() * (alpha * scale))


for _name in _SAME_NAME.split():
    arithmetic(_name, getattr(Value, _name))
for _name, _function in {"and": operator.and_, "or": operator.or_, "xor": operator.xor}.items():
    exact(f"bitwise_{_name}.Tensor bitwise_{_name}.Scalar bitwise_{_name}.Scalar_Tensor", _function)
    exact(f"logical_{_name}", _function)
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _method = _name if _name in ("eq", "ne") else f"__{_name}__"
    comparison(f"{_name}.Tensor {_name}.Scalar", getattr(Value, _method))
for _name, _function in {"left": operator.lshift, "right": operator.rshift}.items():
    exact(f"bitwise_{_name}_shift.Tensor bitwise_{_name}_shift.Tensor_Scalar", _function)
    exact(f"__{_name[0]}shift__.Tensor __{_name[0]}shift__.Scalar", _function)

arithmetic("add.Tensor add.Scalar", lambda a, b, alpha=1: a + _scaled(b, alpha))
arithmetic("sub.Tensor sub.Scalar", lambda a, b, alpha=1: a - _scaled(b, alpha))
arithmetic("mul.Tensor mul.Scalar", operator.mul)
arithmetic("prims::fma", lambda a, b, c: a * b + c)
arithmetic("neg", operator.neg)
arithmetic("reciprocal", lambda x: 1 / x)
arithmetic("rsqrt", lambda x: 1 / x.sqrt())
arithmetic("exp2", lambda x: 2**x)
arithmetic("log2", lambda x: x.logarithm(2))
arithmetic("log10", lambda x: x.logarithm(10))
arithmetic("sign", lambda x: (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype))
arithmetic("round.decimals", lambda x, decimals: ops.round(x, decimals))
arithmetic("sigmoid", ops.sigmoid)
arithmetic("silu", ops.silu)
arithmetic("leaky_relu", lambda x, slope: (x > 0).select(x, x * slope))
arithmetic("elu", _elu)
arithmetic("gelu", lambda x, approximate: ops.gelu(x, approximate == "tanh"))

exact("relu", ops.relu)
exact("minimum", Value.minimum)
exact("maximum", Value.maximum)
exact("fmod.Tensor fmod.Scalar", lambda a, b: a.fmod(_divisor(b)))
exact("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", lambda a, b: a % _divisor(b))
exact("nextafter", Value.nextafter)
exact("copysign.Tensor copysign.Scalar", Value.copysign)
exact("bitwise_not logical_not", operator.invert)

comparison("isnan", Value.isnan)
comparison("isinf", lambda x: x.isinf() if is_float(x.dtype) else x.ne(x))
comparison("signbit", lambda x: x.signbit() if is_float(x.dtype) else x < 0)


@lowers("clamp clamp.Tensor hardtanh")
def _clamp(op: Call, x: Value, low: Scalar | None, high: Scalar | None) -> Value:
    # A number may lie outside the range of narrow integers, where converting it would wrap.
    is_narrow = np.dtype(op.dtype).kind in "iu" and op.node.target is not aten.clamp.Tensor
    dtype = np.dtype(np.int64) if is_narrow else op.dtype
    y = op.cast(x, dtype)
    y = y if low is None else y.maximum(op.cast(low, dtype))
    return y if high is None else y.minimum(op.cast(high, dtype))


@lowers("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode")
def _divide(op: Call, a: Scalar, b: Scalar, rounding_mode: str | None = None) -> Value:
    x, y = operand(op, a), _divisor(operand(op, b))
    if rounding_mode == "floor":
        return x // y
    if not rounding_mode or not is_float(op.dtype):
        return x / y
    return (op.cast(x / y) if y.ndim else x / y).trunc()  # PyTorch rounds halves first.


@lowers("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar")
def _power(op: Call, base: Scalar, exponent: Scalar) -> Value:
    x = operand(op, base)
    # PyTorch has these cases too. A root differs from the power at -0.0 and -inf.
    if is_number(exponent, 0.5) or is_number(exponent, -0.5):
        return x.sqrt() if exponent == 0.5 else 1 / x.sqrt()
    if is_number(exponent, -1) or is_number(exponent, -2):
        return 1 / (x if exponent == -1 else x * x)
    return x ** operand(op, exponent)


@lowers("where.self")
def _where(op: Call, condition: Value, on_true: Value, on_false: Value) -> Value:
    return condition.select(op.cast(on_true), op.cast(on_false))


def converted(x: Value, dtype: DType) -> Value:
    """A float that becomes a narrow integer wraps around, where Plait's cast would saturate."""
    wraps = is_float(x.dtype) and dtype.kind in "iu" and dtype.itemsize < 4
    return (x.astype(np.int64) if wraps else x).astype(dtype)


@lowers("_to_copy prims::convert_element_type")
def _convert(op: Call, x: Value, *_dtype: object) -> Value:
    return converted(x, op.dtype)


@lowers("copy copy_")
def _copy(op: Call, target: Value, source: Scalar, _non_blocking: bool) -> Value:
    source = source if isinstance(source, Value) else op.cast(source)
    return converted(source, op.dtype).broadcast_to(target.shape)


@lowers("view.dtype")
def _reinterpret(op: Call, x: Value, _dtype: object) -> Value:
    return ops.bitcast(x, op.dtype)
