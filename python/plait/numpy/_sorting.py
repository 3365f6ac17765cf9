"""Sorting, and what is built on it. NaNs come last."""

from typing import Any, NamedTuple

import numpy as np

from plait._array import Array, Operand, as_array, result
from plait._core import Size, ops
from plait.numpy._arguments import Axes, along, as_axes, cast, one_of, promoted
from plait.numpy._creation import arange, zeros
from plait.numpy._eager import Decisive, traceable
from plait.numpy._elementwise import floor, isnan, minimum, where
from plait.numpy._indexing import flatnonzero, take
from plait.numpy._joining import concatenate
from plait.numpy._views import expand_dims, moveaxis, size

__all__ = [
    "argsort", "interp", "isin", "median", "percentile", "quantile", "searchsorted", "sort",
    "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip

_KINDS = (None, "stable", "quicksort", "mergesort", "heapsort")


@traceable
def sort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """A sorted copy. Every `kind` is stable."""
    one_of("kind", kind, _KINDS)
    x, axis = along(a, axis)
    return Array(ops.sort(x.value, axis, bool(descending)))


@traceable
def argsort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """The positions that sort an axis. Every `kind` is stable."""
    one_of("kind", kind, _KINDS)
    x, axis = along(a, axis)
    return Array(ops.argsort(x.value, axis, bool(descending)))


@traceable
def searchsorted(
    a: Operand, v: Operand, side: str = "left", sorter: Operand | None = None
) -> Array:
    """Where each of `v` belongs in the ascending vector `a`, or `a[sorter]`."""
    one_of("side", side, ("left", "right"))
    line, values = promoted([a if sorter is None else take(a, sorter), v])
    return result(ops.searchsorted(line, values, side == "right"))


@traceable
def isin(element: Operand, test_elements: Operand, *, invert: bool = False) -> Array:
    """Whether each element is one of `test_elements`."""
    x, tests = as_array(element), sort(test_elements, None)
    first, end = (searchsorted(tests, x, side) for side in ("left", "right"))
    return Array((((first < end) & ~isnan(x)) ^ bool(invert)).value)


@traceable
def interp(
    x: Operand, xp: Operand, fp: Operand, left: Operand | None = None, right: Operand | None = None
) -> Array:
    """The function that runs straight between the points (xp, fp), where xp ascends."""
    at, xs, ys = (Array(cast(z, np.float64)) for z in (x, xp, fp))
    ys = Array(ops.with_shape(ys.value, xs.shape))
    low = (searchsorted(xs, at, "right") - 1).clip(0)
    high = minimum(low + 1, xs.size - 1)
    is_between = (low < high) & (at != xs[low])
    slope = (ys[high] - ys[low]) / where(is_between, xs[high] - xs[low], 1)
    y = where(is_between, slope * (at - xs[low]) + ys[low], where(isnan(at), at, ys[low]))
    y = where(at < xs[0], ys[0] if left is None else left, y)
    return where(at > xs[-1], ys[-1] if right is None else right, y)[()]


def _sorted_lines(a: Operand, axis: Axes, keepdims: bool) -> Array:
    """The elements along `axis`, in order on a new first axis. A NaN fills its whole line."""
    x = as_array(a)
    axes = as_axes(axis, x.ndim)
    moved = moveaxis(x, axes, range(len(axes)))
    lines = sort(moved.reshape((size(x, axes), *moved.shape[len(axes) :])), 0)
    lines = where(isnan(lines[-1]), lines[-1], lines)
    return expand_dims(lines, [i + 1 for i in axes]) if keepdims else lines


@traceable
def median(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The middle element, or the mean of the middle two."""
    lines = _sorted_lines(a, axis, keepdims)
    return lines[(lines.shape[0] - 1) // 2 : lines.shape[0] // 2 + 1].mean(0)


@traceable
def quantile(a: Operand, q: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The quantiles `q`, from 0 to 1, interpolated linearly. The axes of `q` come first."""
    lines, fraction = _sorted_lines(a, axis, keepdims), as_array(q)
    is_valid = (fraction >= 0) & (fraction <= 1)
    position = Array(ops.checked(fraction.value, is_valid.value, "a quantile is out of range"))
    position = position * (lines.shape[0] - 1)
    below = floor(position).astype(np.int64)
    low, high = lines[below], lines[minimum(below + 1, lines.shape[0] - 1)]
    weight = expand_dims(position - floor(position), range(fraction.ndim, low.ndim))
    t = weight.item() * 1.0 if fraction.weak else weight
    return where(t < 0.5, low + (high - low) * t, high - (high - low) * (1 - t))[()]


@traceable
def percentile(a: Operand, q: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`quantile`, for `q` from 0 to 100."""
    return quantile(a, as_array(q) / 100, axis, keepdims=keepdims)


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _unique(x: Array, length: int | Size | None, fill: Operand, equal_nan: bool) -> UniqueAllResult:
    order = argsort(x, None)
    line = x.reshape(-1)[order]
    changes = line[1:] != line[:-1]
    is_first = concatenate(
        [arange(x.size)[:1] == 0, changes & ~isnan(line[:-1]) if equal_nan else changes]
    )
    starts = flatnonzero(is_first, size=length, fill_value=-1)
    is_found = starts >= 0
    groups = is_first.cumsum() - 1
    inverse = zeros(x.size, np.int64)
    inverse[order] = groups
    return UniqueAllResult(
        where(is_found, line[starts], Array(cast(fill, x.dtype))),
        where(is_found, order[starts], 0),
        inverse.reshape(x.shape),
        where(is_found, searchsorted(groups, arange(starts.size), "right") - starts, 0),
    )


@traceable
def unique_all(
    x: Decisive, /, *, size: int | Size | None = None, fill_value: Operand = 0
) -> UniqueAllResult:
    """The distinct values in order, where each first is, each element's value, and their counts.

    If `x` is traced, give a `size`. The values are cut to it, or padded with `fill_value`.
    """
    return _unique(as_array(x), size, fill_value, equal_nan=False)


@traceable
def unique_values(x: Decisive, /, **options: Any) -> Array:
    """That part of `unique_all`."""
    return unique_all(x, **options).values


@traceable
def unique_counts(x: Decisive, /, **options: Any) -> UniqueCountsResult:
    """Those parts of `unique_all`."""
    found = unique_all(x, **options)
    return UniqueCountsResult(found.values, found.counts)


@traceable
def unique_inverse(x: Decisive, /, **options: Any) -> UniqueInverseResult:
    """Those parts of `unique_all`."""
    found = unique_all(x, **options)
    return UniqueInverseResult(found.values, found.inverse_indices)


@traceable
def unique(
    ar: Decisive,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
    size: int | Size | None = None,
    fill_value: Operand = 0,
) -> Any:
    """The values of `unique_all`, and those of its other parts that are asked for."""
    values, *others = _unique(as_array(ar), size, fill_value, equal_nan)
    wanted = return_index, return_inverse, return_counts
    extras = [part for part, is_wanted in zip(others, wanted, strict=True) if is_wanted]
    return (values, *extras) if extras else values
