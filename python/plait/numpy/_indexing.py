"""Reading and writing elements by position, and finding positions."""

import numpy as np

from plait._array import Array, Operand, as_array, as_size, result, value_of
from plait._core import Error, Size, max_size, min_size, ops
from plait.numpy import _elementwise as each
from plait.numpy._arguments import (
    ShapeLike,
    along,
    as_shape,
    as_target,
    cast,
    deliver,
    on_axis,
    one_of,
)
from plait.numpy._creation import arange, zeros
from plait.numpy._eager import Decisive, traceable
from plait.numpy._joining import stack
from plait.numpy._views import expand_dims

__all__ = [
    "argwhere", "bincount", "compress", "copyto", "fill_diagonal", "flatnonzero", "nonzero",
    "put_along_axis", "take", "take_along_axis", "unravel_index",
]  # fmt: skip


@traceable
def take(
    a: Operand,
    indices: Operand,
    axis: int | None = None,
    out: Operand | None = None,
    mode: str = "raise",
) -> Array:
    """The elements at positions on an axis. One out of range fails, wraps or is clipped."""
    one_of("mode", mode, ("raise", "wrap", "clip"))
    x, axis = along(a, axis)
    is_empty = isinstance(indices, list) and not indices
    positions = Array(cast(indices, np.int64, "unsafe" if is_empty else "same_kind"))
    if mode != "raise":
        size = x.shape[axis]
        positions = positions % size if mode == "wrap" else positions.clip(0, size - 1)
    return deliver(x[on_axis(axis, positions)].value, out, "take")


def _along_axis(x: Array, indices: Operand, axis: int) -> tuple[Array, ...]:
    """The index that has `indices` on one axis, and each element's own position on the others."""
    positions = as_array(indices)
    if positions.ndim != x.ndim or positions.dtype.kind not in "iu":
        raise ops.SubscriptError(f"{positions!r} must hold integers and have the rank of {x!r}")
    return tuple(
        positions if i == axis else expand_dims(arange(size), range(1, x.ndim - i))
        for i, size in enumerate(x.shape)
    )


@traceable
def take_along_axis(arr: Operand, indices: Operand, axis: int | None = -1) -> Array:
    """Picks from each line along an axis, as the result of `argsort` does."""
    x, axis = along(arr, axis)
    return x[_along_axis(x, indices, axis)]


@traceable
def put_along_axis(arr: Operand, indices: Operand, values: Operand, axis: int) -> None:
    """Writes to the elements that `take_along_axis` reads."""
    x = as_target(arr)
    x[_along_axis(x, indices, ops.normalize_axes([axis], x.ndim)[0])] = values


@traceable
def copyto(dst: Operand, src: Operand, casting: str = "same_kind", where: Operand = True) -> None:
    """Writes `src`, broadcast, to the elements of `dst` that `where` picks."""
    target = as_target(dst)
    source = Array(cast(src, target.dtype, casting))
    target[...] = source if where is True else each.where(where, source, target)


@traceable
def fill_diagonal(a: Operand, val: Operand) -> None:
    """Writes to the main diagonal. Too few values are repeated."""
    x, values = as_target(a), as_array(val)
    if x.ndim < 2 or (x.ndim > 2 and any(size != x.shape[0] for size in x.shape)):
        raise Error(f"{x!r} has no main diagonal")
    steps = arange(min_size(x.shape[0], x.shape[1]))
    x[(steps,) * x.ndim] = take(values, steps, mode="wrap") if values.ndim else values


@traceable
def nonzero(
    a: Decisive, *, size: int | Size | None = None, fill_value: int = 0
) -> tuple[Array, ...]:
    """The positions of the elements that are not zero, as a vector for each axis.

    If `a` is traced, give a `size`. The vectors are cut to it, or padded with `fill_value`.
    """
    length = None if size is None else as_size(size)
    return tuple(map(Array, ops.nonzero(value_of(a), length, fill_value)))


@traceable
def flatnonzero(a: Decisive, *, size: int | Size | None = None, fill_value: int = 0) -> Array:
    """`nonzero` of the flattened array."""
    return nonzero(as_array(a).reshape(-1), size=size, fill_value=fill_value)[0]


@traceable
def argwhere(a: Decisive, *, size: int | Size | None = None, fill_value: int = 0) -> Array:
    """`nonzero`, as a row for each element."""
    return stack(nonzero(a, size=size, fill_value=fill_value), 1)


@traceable
def compress(
    condition: Decisive,
    a: Operand,
    axis: int | None = None,
    *,
    size: int | Size | None = None,
    fill_value: Operand = 0,
) -> Array:
    """Keeps the positions of an axis where a condition holds. `size` is as for `nonzero`."""
    x, axis = along(a, axis)
    (positions,) = nonzero(condition, size=size, fill_value=-1)
    is_found = expand_dims(positions >= 0, range(1, x.ndim - axis))
    return each.where(is_found, x[on_axis(axis, positions)], Array(cast(fill_value, x.dtype)))


@traceable
def unravel_index(indices: Operand, shape: ShapeLike) -> tuple[Array, ...]:
    """The coordinates of row-major positions."""
    rest, coordinates = result(cast(indices, np.int64, "same_kind")), []
    for size in reversed(as_shape(shape)):
        rest, coordinate = divmod(rest, size)
        coordinates.append(coordinate.value)
    message = f"a position is out of range for the shape {shape}"
    return tuple(result(ops.checked(x, (rest == 0).value, message)) for x in reversed(coordinates))


@traceable
def bincount(
    x: Decisive,
    /,
    weights: Operand | None = None,
    minlength: int = 0,
    *,
    size: int | Size | None = None,
) -> Array:
    """How often each of 0, 1, ... occurs. If `x` is traced, give the `size` of the result."""
    bins = Array(cast(x, np.int64, "same_kind"))
    if bins.ndim != 1:
        raise Error(f"bincount takes a vector, not {bins!r}")
    if size is None:
        size = max_size(as_size(bins.max(initial=-1)) + 1, minlength)
    counts = zeros(size, np.int64 if weights is None else np.float64)
    valid = ops.checked(bins.value, (bins >= 0).value, "bincount takes no negative numbers")
    each.add.at(counts, Array(valid), 1 if weights is None else weights)
    return counts
