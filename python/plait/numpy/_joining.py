"""Arrays that are made of copies of others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from plait._array import Array, Operand, argument, as_array, as_size, graph, value_of
from plait._core import Error, Size, Value, ops
from plait.numpy._arguments import (
    Axes,
    ShapeLike,
    along,
    as_axis,
    as_shape,
    as_target,
    as_tuple,
    cast,
    deliver,
    on_axis,
    one_of,
)
from plait.numpy._creation import arange
from plait.numpy._eager import traceable
from plait.numpy._views import atleast_1d, atleast_2d, atleast_3d, expand_dims, ndim

__all__ = [
    "append", "column_stack", "concat", "concatenate", "dstack", "hstack", "pad", "repeat", "roll",
    "stack", "tile", "vstack",
]  # fmt: skip


@traceable
def concatenate(
    arrays: Sequence[Operand],
    /,
    axis: int | None = 0,
    out: Operand | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Joins arrays along an axis. Without one, they are flattened."""
    pieces = [as_array(x) for x in arrays]
    if not pieces:
        raise Error("there is nothing to concatenate")
    if dtype is None:
        dtype = (
            ops.result_type([argument(x) for x in pieces]) if out is None else as_target(out).dtype
        )
    values = [cast(x, dtype, casting) for x in pieces]
    if axis is None:
        values, axis = [ops.reshape(value, [-1]) for value in values], 0
    return deliver(ops.concatenate(values, as_axis(axis, values[0].ndim)), out, "concatenate")


concat = concatenate


@traceable
def stack(
    arrays: Sequence[Operand], axis: int = 0, out: Operand | None = None, **options: Any
) -> Array:
    """Joins arrays of one shape along a new axis. The options are those of `concatenate`."""
    return concatenate([expand_dims(x, axis) for x in arrays], axis, out, **options)


@traceable
def vstack(tup: Sequence[Operand], **options: Any) -> Array:
    """Joins along the first axis. Vectors are rows."""
    return concatenate([atleast_2d(x) for x in tup], 0, **options)


@traceable
def hstack(tup: Sequence[Operand], **options: Any) -> Array:
    """Joins along the second axis, or the only one."""
    pieces = [atleast_1d(x) for x in tup]
    return concatenate(pieces, 1 if pieces and ndim(pieces[0]) > 1 else 0, **options)


@traceable
def dstack(tup: Sequence[Operand]) -> Array:
    """Joins along the third axis."""
    return concatenate([atleast_3d(x) for x in tup], 2)


@traceable
def column_stack(tup: Sequence[Operand]) -> Array:
    """Joins along the second axis. Vectors are columns."""
    return concatenate([x.reshape(-1, 1) if x.ndim < 2 else x for x in map(as_array, tup)], 1)


@traceable
def append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    """`concatenate` of two arrays, which by default are flattened."""
    return concatenate([Array(value_of(arr)), Array(value_of(values))], axis)


@traceable
def tile(A: Operand, reps: ShapeLike) -> Array:
    """Repeats the whole of each axis."""
    x, counts = as_array(A), as_shape(reps)
    x = expand_dims(x, range(len(counts) - x.ndim))
    return Array(ops.tile(x.value, (1,) * (x.ndim - len(counts)) + counts))


@traceable
def repeat(a: Operand, repeats: Any, axis: int | None = None, *, size: int | None = None) -> Array:
    """Repeats each element. Traced counts need the `size` that they add up to."""
    x, axis = along(a, axis)
    if size is None and len(as_tuple(repeats)) == 1:
        return Array(ops.repeat(x.value, as_size(as_tuple(repeats)[0]), axis))
    counts = Array(ops.broadcast_to(cast(repeats, np.int64, "same_kind"), [x.shape[axis]]))
    total = as_size(counts.sum() if size is None else size)
    is_valid = (counts >= 0).all() & (counts.sum() == total)
    ends = ops.checked(counts.cumsum().value, is_valid.value, "the counts to repeat by are wrong")
    return x[on_axis(axis, Array(ends).searchsorted(arange(total), "right"))]


@traceable
def roll(a: Operand, shift: Any, axis: Axes = None) -> Array:
    """Shifts elements along axes, and brings those that leave back in at the other end."""
    x = as_array(a)
    if axis is None:
        return roll(x.reshape(-1), shift, 0).reshape(x.shape)
    shifts, axes = as_tuple(shift), as_tuple(axis)
    if 1 in (len(shifts), len(axes)):
        shifts, axes = shifts * len(axes), axes * len(shifts)
    for amount, one in zip(shifts, axes, strict=True):
        one = as_axis(one, x.ndim)
        if isinstance(amount, Array):
            x = x[on_axis(one, (arange(x.shape[one]) - amount) % x.shape[one])]
        else:
            x = Array(ops.roll(x.value, as_size(amount), one))
    return Array(x.value)


def _for_each_side(given: Any, rank: int) -> list[tuple[Any, ...]]:
    """A pair for each axis, from one thing, one pair, or a pair for each axis."""
    rows = [as_tuple(row) for row in as_tuple(given)] if ndim(given) == 2 else [as_tuple(given)]
    if len(rows) not in (1, rank) or any(len(row) not in (1, 2) for row in rows):
        raise Error(f"{given} does not give a pair for each of {rank} axes")
    return [(row[0], row[-1]) for row in (rows * rank if len(rows) == 1 else rows)]


def _pad_sides(x: Value, widths: Sequence[Sequence[int | Size]], fills: Any) -> Value:
    for axis, pair in enumerate(_for_each_side(fills, x.ndim)):
        for side, fill in enumerate(pair):
            amounts: list[list[int | Size]] = [[0] * x.ndim, [0] * x.ndim]
            amounts[side][axis] = widths[side][axis]
            x = ops.pad_with(x, amounts[0], amounts[1], cast(fill, x.dtype))
    return x


@traceable
def pad(
    array: Operand, pad_width: Any, mode: str = "constant", *, constant_values: Any = None
) -> Array:
    """Adds elements before and after each axis."""
    one_of("mode", mode, ("constant", "empty", *ops.PadMode.__members__))
    x = value_of(array)
    pairs = _for_each_side(pad_width, x.ndim)
    low, high = ([as_size(pair[side]) for pair in pairs] for side in (0, 1))
    for width in low + high:
        graph().require(width, "a width of padding cannot be negative")
    if mode in ops.PadMode.__members__:
        one_of("constant_values", constant_values, [None])
        return Array(ops.pad(x, low, high, ops.PadMode[mode]))
    fills = 0 if constant_values is None else constant_values
    if ndim(fills):
        return Array(_pad_sides(x, (low, high), fills))
    return Array(ops.pad_with(x, low, high, cast(fills, x.dtype)))
