"""Functions that combine the elements along axes."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from plait._array import Array, Operand, as_array
from plait._core import Error, Value, ops
from plait.numpy import _elementwise as each
from plait.numpy._arguments import Axes, along, as_axes, as_axis, deliver, on_axis
from plait.numpy._creation import full
from plait.numpy._dtypes import result_type
from plait.numpy._eager import traceable
from plait.numpy._joining import concatenate
from plait.numpy._ufunc import Ufunc, reduce_options
from plait.numpy._views import broadcast_to, diagonal, expand_dims, moveaxis

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "average", "count_nonzero", "cumprod",
    "cumsum", "cumulative_prod", "cumulative_sum", "diff", "max", "mean", "min", "nanmax",
    "nanmean", "nanmin", "nansum", "prod", "ptp", "std", "sum", "trace", "var",
]  # fmt: skip

DType: TypeAlias = DTypeLike | None


def sum(a: Operand, axis: Axes = None, *args: Any, **options: Any) -> Array:
    """The sum. It takes `dtype`, `out`, `keepdims`, `initial` and `where`."""
    return each.add.reduce(a, axis, *args, **options)


def prod(a: Operand, axis: Axes = None, *args: Any, **options: Any) -> Array:
    """The product. It takes `dtype`, `out`, `keepdims`, `initial` and `where`."""
    return each.multiply.reduce(a, axis, *args, **options)


def min(a: Operand, axis: Axes = None, *args: Any, **options: Any) -> Array:
    """The smallest element, or NaN. It takes `out`, `keepdims`, `initial` and `where`."""
    return each.minimum.reduce(a, axis, None, *args, **options)


def max(a: Operand, axis: Axes = None, *args: Any, **options: Any) -> Array:
    """The largest element, or NaN. It takes `out`, `keepdims`, `initial` and `where`."""
    return each.maximum.reduce(a, axis, None, *args, **options)


def all(a: Operand, axis: Axes = None, *args: Any, **options: Any) -> Array:
    """Whether no element is zero. It takes `out`, `keepdims` and `where`."""
    return each.logical_and.reduce(a, axis, None, *args, **options)


def any(a: Operand, axis: Axes = None, *args: Any, **options: Any) -> Array:
    """Whether some element is not zero. It takes `out`, `keepdims` and `where`."""
    return each.logical_or.reduce(a, axis, None, *args, **options)


amin, amax = min, max


@traceable
def ptp(a: Operand, axis: Axes = None, out: Operand | None = None, keepdims: bool = False) -> Array:
    """The largest element less the smallest."""
    return each.subtract(max(a, axis, None, keepdims), min(a, axis, None, keepdims), out=out)


@traceable
def count_nonzero(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The number of elements that are not zero."""
    return sum(as_array(a).astype(bool), axis, keepdims=keepdims)


@traceable
def mean(
    a: Operand,
    axis: Axes = None,
    dtype: DType = None,
    out: Operand | None = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Array:
    """The mean, which for integers is float64."""
    x = as_array(a)
    value = ops.mean(x.value, reduce_options(x, axis, dtype, keepdims, where))
    return deliver(value, out, "mean", "unsafe")


@traceable
def var(
    a: Operand,
    axis: Axes = None,
    dtype: DType = None,
    out: Operand | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    correction: float = 0,
) -> Array:
    """The variance. `ddof`, or `correction`, is taken from the count that it divides by."""
    if ddof and correction:
        raise Error("give ddof or correction, not both")
    x = as_array(a)
    options = reduce_options(x, axis, dtype, keepdims, where)
    return deliver(ops.variance(x.value, options, float(ddof or correction)), out, "var", "unsafe")


@traceable
def std(
    a: Operand,
    axis: Axes = None,
    dtype: DType = None,
    out: Operand | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    correction: float = 0,
) -> Array:
    """The root of `var`."""
    variance = var(a, axis, dtype, None, ddof, keepdims, where=where, correction=correction)
    return each.sqrt(variance, out=out)


@traceable
def average(
    a: Operand, axis: Axes = None, weights: Operand | None = None, *, keepdims: bool = False
) -> Array:
    """The weighted mean. The weights have the shape of `a`, or of its axes `axis`."""
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    x, w = as_array(a), as_array(weights)
    if w.ndim != x.ndim:
        axes = as_axes(axis, x.ndim)
        w = Array(ops.with_shape(w.value, [x.shape[i] for i in axes]))
        w = moveaxis(expand_dims(w, range(w.ndim, x.ndim)), range(w.ndim), axes)
    dtype = result_type(x.dtype, w.dtype, np.float64 if x.dtype.kind in "biu" else x.dtype)
    total = sum(each.multiply(x, w, dtype=dtype), axis, keepdims=keepdims)
    return total / sum(broadcast_to(w, x.shape), axis, dtype, keepdims=keepdims)


def _position(find: Any, a: Operand, axis: int | None, keepdims: bool) -> Value:
    x, line = along(a, axis)
    found: Value = find(x.value, line, bool(keepdims))
    if keepdims and x.ndim != as_array(a).ndim:
        return ops.reshape(found, [1] * as_array(a).ndim)
    return found


@traceable
def argmin(
    a: Operand, axis: int | None = None, out: Operand | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first smallest element, or of the first NaN."""
    return deliver(_position(ops.argmin, a, axis, keepdims), out, "argmin")


@traceable
def argmax(
    a: Operand, axis: int | None = None, out: Operand | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first largest element, or of the first NaN."""
    return deliver(_position(ops.argmax, a, axis, keepdims), out, "argmax")


@traceable
def cumsum(
    a: Operand, axis: int | None = None, dtype: DType = None, out: Operand | None = None
) -> Array:
    """The running sum along an axis, or of all elements."""
    return each.add.accumulate(*along(a, axis), dtype, out)


@traceable
def cumprod(
    a: Operand, axis: int | None = None, dtype: DType = None, out: Operand | None = None
) -> Array:
    """The running product along an axis, or of all elements."""
    return each.multiply.accumulate(*along(a, axis), dtype, out)


def _edge(x: Array, axis: int, given: Operand) -> Array:
    """What to join to an end of an axis. A scalar fills one position."""
    piece = as_array(given)
    return piece if piece.ndim else full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), piece)


def _cumulative(
    ufunc: Ufunc, a: Operand, axis: int | None, dtype: DType, first: int | None
) -> Array:
    if axis is None and as_array(a).ndim > 1:
        raise Error("an array of several axes needs `axis`")
    x, axis = along(a, axis)
    x = ufunc.accumulate(x, axis, dtype)
    return x if first is None else concatenate([_edge(x, axis, first).astype(x.dtype), x], axis)


@traceable
def cumulative_sum(
    x: Operand, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    """The running sum, which may start with 0."""
    return _cumulative(each.add, x, axis, dtype, 0 if include_initial else None)


@traceable
def cumulative_prod(
    x: Operand, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    """The running product, which may start with 1."""
    return _cumulative(each.multiply, x, axis, dtype, 1 if include_initial else None)


@traceable
def diff(
    a: Operand,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Array:
    """The differences of neighbors, taken `n` times."""
    x = as_array(a)
    if operator.index(n) < 0:
        raise Error(f"differences cannot be taken {n} times")
    if n == 0:
        return x
    axis = as_axis(axis, x.ndim)
    x = concatenate(
        [_edge(x, axis, part) for part in (prepend, x, append) if part is not None], axis
    )
    difference = each.not_equal if x.dtype == bool else each.subtract
    for _ in range(n):
        x = difference(x[on_axis(axis, slice(1, None))], x[on_axis(axis, slice(-1))])
    return x


@traceable
def trace(
    a: Operand,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DType = None,
    out: Operand | None = None,
) -> Array:
    """The sum along a diagonal."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


def _numbers_in(a: Operand) -> Array:
    return ~each.isnan(a)


@traceable
def nansum(a: Operand, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """The sum of what is not NaN."""
    return sum(a, axis, dtype, keepdims=keepdims, where=_numbers_in(a))


@traceable
def nanmean(a: Operand, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    """The mean of what is not NaN."""
    return mean(a, axis, dtype, keepdims=keepdims, where=_numbers_in(a))


def _extreme_number(ufunc: Ufunc, loser: float, a: Operand, axis: Axes, keepdims: bool) -> Array:
    x, is_number = as_array(a), _numbers_in(a)
    if x.dtype.kind in "biu":
        return ufunc.reduce(x, axis, keepdims=keepdims)
    extreme = ufunc.reduce(each.where(is_number, x, loser), axis, keepdims=keepdims)
    return each.where(any(is_number, axis, keepdims=keepdims), extreme, np.nan)[()]


@traceable
def nanmin(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The smallest element that is not NaN, if there is one."""
    return _extreme_number(each.minimum, np.inf, a, axis, keepdims)


@traceable
def nanmax(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest element that is not NaN, if there is one."""
    return _extreme_number(each.maximum, -np.inf, a, axis, keepdims)
