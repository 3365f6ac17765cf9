"""New arrays."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from plait._array import Array, Operand, as_array, as_size, graph, is_traced, value_of
from plait._core import Error, Size, max_size, ops
from plait.numpy._arguments import ShapeLike, as_shape, cast, check_device, one_of
from plait.numpy._dtypes import result_type
from plait.numpy._eager import traceable
from plait.numpy._elementwise import floor, power, where
from plait.numpy._views import broadcast_arrays, diagonal, moveaxis

__all__ = [
    "arange", "array", "asanyarray", "asarray", "ascontiguousarray", "astype", "copy", "diag",
    "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "identity", "linspace",
    "logspace", "meshgrid", "ones", "ones_like", "tri", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip


def _in_order(new: Array, order: str | None, like: Array | None = None) -> Array:
    """Gives a new array its order in memory, which decides whether a reshape of it is a view."""
    one_of("order", order, ("C", "F") if like is None else ("C", "F", "K", None))
    if order == "F":
        return new._set_strides(ops.strides_like(new.shape[::-1], [])[::-1])
    return new if order == "C" or like is None else new._ordered_like([like])


@traceable
def array(
    object: Operand,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    ndmin: int = 0,
) -> Array:
    """An array of the given elements: a copy, unless `copy` is None or False."""
    if dtype is not None and isinstance(object, list | tuple):
        object = [array(x, dtype) for x in object] if is_traced(object) else np.array(object, dtype)
    x = as_array(object)
    new = _in_order(Array(x.value if dtype is None else cast(x, dtype)), order, x)
    is_laid_out = order in ("K", None) or x._is_laid_out_as(new)
    if not copy and x is object and not x.scalar and x.dtype == new.dtype and is_laid_out:
        new = x
    elif copy is False:
        raise Error("this conversion needs a copy")
    return new[(None,) * (ndmin - new.ndim)] if ndmin > new.ndim else new


@traceable
def asarray(
    a: Operand,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
) -> Array:
    """A traced array as it is, or a copy of anything else."""
    check_device(device)
    return array(a, dtype, copy=copy, order=order)


asanyarray = asarray


@traceable
def ascontiguousarray(a: Operand, dtype: DTypeLike | None = None) -> Array:
    """An array in row-major order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """An array of the elements of another library's array."""
    return asarray(x if isinstance(x, Array) else np.from_dlpack(x), device=device, copy=copy)


@traceable
def copy(a: Operand, order: str = "K") -> Array:
    """An array with the same elements that shares nothing with `a`."""
    return array(a, order=order)


@traceable
def astype(
    x: Operand,
    dtype: DTypeLike,
    /,
    *,
    copy: bool = True,
    device: str | None = None,
    casting: str = "unsafe",
) -> Array:
    """Converts the elements. Floats beyond the range of an integer type give its limits."""
    check_device(device)
    old = as_array(x)
    if not copy and old.dtype == dtype and not old.weak:
        return old
    return Array(cast(Array(old.value), dtype, casting), scalar=old.scalar)._ordered_like([old])


@traceable
def full(
    shape: ShapeLike,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
) -> Array:
    """An array whose elements are all `fill_value`."""
    fill = asarray(fill_value, dtype, device=device)
    return _in_order(Array(ops.broadcast_to(fill.value, as_shape(shape))), order)


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: str | None = None
) -> Array:
    """An array of zeros."""
    return full(shape, 0.0, dtype, order, device=device)


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: str | None = None
) -> Array:
    """An array of ones."""
    return full(shape, 1.0, dtype, order, device=device)


@traceable
def full_like(
    a: Operand,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: str | None = None,
) -> Array:
    """`full`, by default with the shape and element type of `a`."""
    like = as_array(a)
    dtype = like.dtype if dtype is None else dtype
    new = full(like.shape if shape is None else shape, fill_value, dtype, device=device)
    return _in_order(new, order, like if like.ndim == new.ndim else new)


def zeros_like(a: Operand, dtype: DTypeLike | None = None, *args: Any, **options: Any) -> Array:
    """`full_like` with zeros."""
    return full_like(a, 0, dtype, *args, **options)


def ones_like(a: Operand, dtype: DTypeLike | None = None, *args: Any, **options: Any) -> Array:
    """`full_like` with ones."""
    return full_like(a, 1, dtype, *args, **options)


empty, empty_like = zeros, zeros_like


def _iota(size: int | Size) -> Array:
    return Array(ops.iota(graph(), size))


def _count_steps(start: Any, stop: Any, step: Any) -> int | Size:
    if step == 0:
        raise Error("the step of a range cannot be 0")
    if result_type(start, stop, step).kind in "iu":
        return max_size(-((as_size(start) - as_size(stop)) // as_size(step)), 0)
    return max(math.ceil((float(stop) - float(start)) / float(step)), 0)


@traceable
def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Array:
    """The numbers from `start`, or 0, up to but not including `stop`. They cannot be traced."""
    if stop is None:
        start, stop = 0, start
    count = _count_steps(start, stop, step)
    dtype = result_type(np.int64, start, stop, step) if dtype is None else dtype
    # As in NumPy, the step is the distance between the first two elements once they are converted.
    first, second = (astype(x, dtype) for x in (start, start + step))
    return asarray(first + _iota(count).astype(dtype) * (second - first), device=device)


@traceable
def linspace(
    start: Operand,
    stop: Operand,
    num: int | Size = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: str | None = None,
) -> Any:
    """`num` evenly spaced numbers. With `retstep`, also their distance."""
    num = as_size(num)
    real = result_type(as_array(start), as_array(stop), 1.0)
    first, last = broadcast_arrays(asarray(start, real), asarray(stop, real, device=device))
    gaps = as_array(num - bool(endpoint))
    step = (last - first) / gaps
    positions = _iota(num).reshape((num,) + (1,) * first.ndim)
    points = where(gaps > 0, positions.astype(real) * step, 0) + first
    if endpoint:
        points = where((positions == gaps) & (gaps > 0), last, points)
    if dtype is not None:
        points = (floor(points) if np.dtype(dtype).kind in "iu" else points).astype(dtype)
    points = moveaxis(points, 0, axis)
    return (points, where(gaps > 0, step, np.nan)[()]) if retstep else points


@traceable
def logspace(
    start: Operand,
    stop: Operand,
    num: int | Size = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
) -> Array:
    """The powers of `base` whose exponents `linspace` gives."""
    return asarray(power(base, linspace(start, stop, num, endpoint)), dtype)


@traceable
def eye(
    N: int | Size,
    M: int | Size | None = None,
    k: int | Size = 0,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Array:
    """A matrix with ones on the `k`th diagonal above the main one."""
    mask = ops.eye(graph(), as_size(N), as_size(N if M is None else M), as_size(k))
    return astype(Array(mask), np.dtype(dtype), device=device)


def identity(n: int | Size, dtype: DTypeLike | None = None) -> Array:
    """A square matrix with ones on the main diagonal."""
    return eye(n, dtype=dtype)


@traceable
def tri(
    N: int | Size, M: int | Size | None = None, k: Operand = 0, dtype: DTypeLike | None = None
) -> Array:
    """A matrix with ones on and below the `k`th diagonal."""
    return tril(ones((N, N if M is None else M), dtype), k)


def _as_matrices(m: Operand) -> Array:
    x = as_array(m)
    return Array(ops.broadcast_to(x.value, x.shape * 2)) if x.ndim == 1 else x


@traceable
def tril(m: Operand, k: Operand = 0) -> Array:
    """Zeroes what lies above the `k`th diagonal of the last two axes."""
    return Array(ops.tril(_as_matrices(m).value, value_of(k)))


@traceable
def triu(m: Operand, k: Operand = 0) -> Array:
    """Zeroes what lies below the `k`th diagonal of the last two axes."""
    return Array(ops.triu(_as_matrices(m).value, value_of(k)))


@traceable
def diag(v: Operand, k: int | Size = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The matrix whose `k`th diagonal is a vector. Of any higher rank, `diagonal`."""
    x = as_array(v)
    if x.ndim != 1:
        return diagonal(x, k, axis1, axis2)
    return Array(ops.diag(x.value, as_size(k), operator.index(axis1), operator.index(axis2)))


@traceable
def meshgrid(*xi: Operand, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    """The coordinates of a grid. With "xy", its first two axes are swapped."""
    one_of("indexing", indexing, ("xy", "ij"))
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = [
        as_array(x).reshape([-1 if other == axis else 1 for other in range(len(xi))])
        for x, axis in zip(xi, axes, strict=True)
    ]
    return tuple(x.copy() for x in (lines if sparse else broadcast_arrays(*lines)))
