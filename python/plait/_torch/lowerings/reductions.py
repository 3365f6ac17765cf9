"""Ops that combine or order the elements along axes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from plait._core import Value, max_size, ops
from plait._torch.symbols import Extent
from plait._torch.table import Call, Scalar, at_least_1d, is_number, lowers
from plait._torch.tensors import is_float

Axes = int | Sequence[int] | None


def _axes(x: Value, dim: Axes) -> list[int]:
    """None and an empty list both mean all of them."""
    listed = [dim] if isinstance(dim, int) else dim
    return list(listed if listed and x.ndim else range(x.ndim))


def _summand(op: Call, x: Value) -> Value:
    return op.cast(x).astype(np.int64 if op.dtype == np.bool_ else op.wide_dtype)


def _enter(names: str, reduce: Callable[[Call, Value, list[int], bool], Value]) -> None:
    def lowering(op: Call, x: Value, dim: Axes = None, keepdim: bool = False) -> Value:
        return reduce(op, x, _axes(x, dim), keepdim)

    lowers(names)(lowering)


_enter("sum sum.dim_IntList prims::sum", lambda op, x, *how: _summand(op, x).sum(*how))
_enter("prod prod.dim_int", lambda op, x, *how: _summand(op, x).prod(*how))
_enter("mean mean.dim", lambda op, x, *how: x.astype(op.wide_dtype).mean(*how))
_enter("amax max", lambda op, x, *how: x.max(*how))
_enter("amin min", lambda op, x, *how: x.min(*how))


@lowers("any any.dim any.dims")
def _any(op: Call, x: Value, dim: Axes = None, keepdim: bool = False) -> Value:
    return x.astype(np.bool_).max([] if dim == [] else _axes(x, dim), keepdim)


def _enter_extreme(name: str, find: Callable[[Value, int, bool], Value]) -> None:
    @lowers(f"arg{name}")
    def position(op: Call, x: Value, dim: int | None, keepdim: bool) -> Value:
        if dim is None or x.ndim == 0:
            return find(x.reshape([-1]), 0, False)
        return find(x, dim, keepdim)

    @lowers(f"{name}.dim")
    def both(op: Call, x: Value, dim: int, keepdim: bool) -> list[Value]:
        return [getattr(x, name)(_axes(x, dim), keepdim), position(op, x, dim, keepdim)]


_enter_extreme("min", ops.argmin)
_enter_extreme("max", ops.argmax)


def moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    """The mean and the biased variance, with size 1 on `axes`."""
    mean = x.mean(axes, keepdims=True)
    centered = x - mean
    return mean, (centered * centered).mean(axes, keepdims=True)


@lowers("var_mean.correction")
def _var_mean(
    op: Call, x: Value, dim: Axes, *, correction: Scalar | None, keepdim: bool
) -> list[Value]:
    axes = _axes(x, dim)
    mean, variance = moments(x.widen(), axes)
    count = op.cast(math.prod(x.shape[axis] for axis in axes), np.float64)
    freedom = (count - (1 if correction is None else correction)).maximum(0)
    return [variance * (count / freedom).astype(variance.dtype), mean]


@lowers("var.correction")
def _var(op: Call, x: Value, dim: Axes, *, correction: Scalar | None, keepdim: bool) -> Value:
    return _var_mean(op, x, dim, correction=correction, keepdim=keepdim)[0]


@lowers("cumsum")
def _cumsum(op: Call, x: Value, dim: int) -> Value:
    return _summand(op, at_least_1d(x)).cumsum(dim)


@lowers("cumprod")
def _cumprod(op: Call, x: Value, dim: int) -> Value:
    return _summand(op, at_least_1d(x)).cumprod(dim)


@lowers("_softmax")
def _softmax(op: Call, x: Value, dim: int, _half_to_float: bool) -> Value:
    return ops.softmax(op.cast(at_least_1d(x)), dim)


@lowers("_log_softmax")
def _log_softmax(op: Call, x: Value, dim: int, _half_to_float: bool) -> Value:
    return ops.log_softmax(op.cast(at_least_1d(x)), dim)


def _ranking(x: Value, dim: int, descending: bool) -> Value:
    """To PyTorch a NaN is the largest number, where Plait puts it last in both directions."""
    if descending and is_float(x.dtype):
        return max_size(x.shape[dim] - 1, 0) - ops.argsort(x.flip([dim]), dim, False).flip([dim])
    return ops.argsort(x, dim, descending)


@lowers("sort sort.stable")
def _sort(op: Call, x: Value, dim: int, descending: bool, stable: bool = True) -> list[Value]:
    x = at_least_1d(x)
    positions = _ranking(x, dim, descending)
    return [x.take_along_axis(positions, dim), positions]


@lowers("topk")
def _topk(op: Call, x: Value, k: Extent, dim: int, largest: bool, _sorted: bool) -> list[Value]:
    x = at_least_1d(x)
    if is_number(k, 1) and (largest or not is_float(x.dtype)):  # NaN ranks as the largest.
        positions = (ops.argmax if largest else ops.argmin)(x, dim, True)
    else:
        positions = _ranking(x, dim, largest).narrow(dim, 0, k)
    return [x.take_along_axis(positions, dim), positions]
