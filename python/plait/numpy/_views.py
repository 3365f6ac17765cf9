"""Arrays that share their elements with another."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from plait._array import Array, Operand, as_array, as_position, as_size, graph, is_traced, result
from plait._core import Error, Size, min_size, ops, same_shape
from plait._storage import Shape
from plait.numpy._arguments import (
    Axes,
    ShapeLike,
    as_axes,
    as_axis,
    as_shape,
    as_tuple,
    on_axis,
    one_of,
)
from plait.numpy._eager import traceable

__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "diagonal", "expand_dims", "flip", "fliplr", "flipud", "hsplit",
    "matrix_transpose", "moveaxis", "ndim", "permute_dims", "ravel", "reshape", "rot90", "shape",
    "size", "sliding_window_view", "split", "squeeze", "swapaxes", "transpose", "unstack", "vsplit",
]  # fmt: skip


def _viewable(a: Operand) -> Array:
    """A scalar has no memory to share."""
    x = as_array(a)
    return Array(x.value) if x.scalar else x


def shape(a: Operand) -> Shape:
    """The size of each axis."""
    return as_array(a).shape if is_traced(a) else np.shape(cast(Any, a))


def ndim(a: Operand) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Operand, axis: Axes = None) -> int | Size:
    """The number of elements, or the size of some axes."""
    sizes = shape(a)
    return functools.reduce(operator.mul, (sizes[i] for i in as_axes(axis, len(sizes))), 1)


@traceable
def reshape(
    a: Operand, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None
) -> Array:
    """The same elements under a shape that may hold one -1. It is a view where NumPy's is."""
    one_of("order", order, "CF")
    if order == "F":
        return transpose(reshape(transpose(a), as_shape(shape)[::-1], copy=copy))
    x = _viewable(a)
    value = ops.reshape(x.value, as_shape(shape))
    if as_array(a).scalar:
        return result(value)
    strides = None if copy else ops.reshaped_strides(x._layout(), value.shape)
    if strides is None:
        if copy is False:
            raise Error(f"this {x!r} cannot be reshaped to {value.shape} without a copy")
        return Array(value)
    view = x._make_view(
        lambda base: ops.reshape(base, value.shape), lambda base, new: ops.reshape(new, base.shape)
    )
    return view._set_strides(strides)


@traceable
def ravel(a: Operand, order: str = "C") -> Array:
    """The elements along one axis. It is a view if they are contiguous."""
    flat = reshape(a, -1, order)
    return flat if flat._is_laid_out_as(Array(flat.value)) else Array(flat.value)


@traceable
def transpose(a: Operand, axes: Sequence[int] | None = None) -> Array:
    """Axis i of the result is `axes[i]`. By default the axes are reversed."""
    x = as_array(a)
    order = list(range(x.ndim))[::-1] if axes is None else as_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise Error(f"the axes {axes} do not permute those of {x!r}")
    if x.scalar:
        return result(x.value)
    inverse = sorted(range(x.ndim), key=order.__getitem__)
    view = x._make_view(
        lambda base: ops.transpose(base, order), lambda _, new: ops.transpose(new, inverse)
    )
    strides = x._layout()[1]
    return view._set_strides(tuple(strides[axis] for axis in order))


permute_dims = transpose


@traceable
def swapaxes(a: Operand, axis1: int, axis2: int) -> Array:
    """Exchanges two axes."""
    order = list(range(ndim(a)))
    i, j = as_axis(axis1, len(order)), as_axis(axis2, len(order))
    order[i], order[j] = j, i
    return transpose(a, order)


def matrix_transpose(x: Operand, /) -> Array:
    """Exchanges the last two axes."""
    return swapaxes(x, -1, -2)


@traceable
def moveaxis(a: Operand, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """Moves some axes, and keeps the order of the others."""
    rank = ndim(a)
    moved = dict(zip(as_axes(destination, rank), as_axes(source, rank), strict=True))
    others = (axis for axis in range(rank) if axis not in moved.values())
    return transpose(a, [moved[axis] if axis in moved else next(others) for axis in range(rank)])


@traceable
def squeeze(a: Operand, axis: Axes = None) -> Array:
    """Drops axes of size 1, by default all."""
    x = as_array(a)
    ones = [i for i, size in enumerate(x.shape) if size == 1] if axis is None else axis
    return reshape(x, ops.squeeze(x.value, as_axes(ones, x.ndim)).shape)


@traceable
def expand_dims(a: Operand, axis: int | Sequence[int] = 0) -> Array:
    """Adds axes of size 1 at these positions of the result."""
    x = _viewable(a)
    return reshape(x, ops.expand_dims(x.value, as_axes(axis, x.ndim + len(as_tuple(axis)))).shape)


def _at_least(
    arrays: Sequence[Operand], added: Sequence[Sequence[int]]
) -> Array | tuple[Array, ...]:
    """`added` has the new axes for each rank that is too low."""
    views = tuple(
        expand_dims(x, added[x.ndim]) if x.ndim < len(added) else x for x in map(as_array, arrays)
    )
    return views[0] if len(views) == 1 else views


@traceable
def atleast_1d(*arys: Operand) -> Array | tuple[Array, ...]:
    """Makes scalars vectors."""
    return _at_least(arys, [[0]])


@traceable
def atleast_2d(*arys: Operand) -> Array | tuple[Array, ...]:
    """Makes scalars and vectors matrices of one row."""
    return _at_least(arys, [[0, 1], [0]])


@traceable
def atleast_3d(*arys: Operand) -> Array | tuple[Array, ...]:
    """Makes a vector [1, N, 1] and a matrix [M, N, 1]."""
    return _at_least(arys, [[0, 1, 2], [0, 2], [2]])


@traceable
def flip(m: Operand, axis: Axes = None) -> Array:
    """Reverses axes, by default all."""
    x = as_array(m)
    axes = as_axes(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim))]


def flipud(m: Operand) -> Array:
    """Reverses the first axis."""
    return flip(m, 0)


def fliplr(m: Operand) -> Array:
    """Reverses the second axis."""
    return flip(m, 1)


@traceable
def rot90(m: Operand, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Turns `k` quarters, from the first of two axes toward the second."""
    x = as_array(m)
    first, second = as_axes(axes, x.ndim)
    for _ in range(operator.index(k) % 4):
        x = swapaxes(flip(x, second), first, second)
    return x


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """The shape that these broadcast to."""
    return _common_shape(shapes)


@traceable
def _common_shape(shapes: Sequence[ShapeLike]) -> Shape:
    common: Shape = ()
    for other in shapes:
        common = ops.broadcast_shapes(graph(), common, as_shape(other))
    return common


@traceable
def broadcast_to(array: Operand, shape: ShapeLike) -> Array:
    """A read-only view that repeats the axes of size 1, and adds leading ones."""
    x, sizes = _viewable(array), as_shape(shape)
    view = x._make_read_only_view(lambda base: ops.broadcast_to(base, sizes), "a broadcast")
    kept = (0 if same_shape([n], [1]) else step for n, step in zip(*x._layout(), strict=True))
    return view._set_strides((0,) * (view.ndim - x.ndim) + tuple(kept))


@traceable
def broadcast_arrays(*args: Operand) -> tuple[Array, ...]:
    """The arrays under their common shape."""
    arrays = [_viewable(x) for x in args]
    common = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if same_shape(x.shape, common) else broadcast_to(x, common) for x in arrays)


@traceable
def diagonal(a: Operand, offset: int | Size = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of `a[i, i + offset]` on two axes, which give way to a new last axis."""
    x, k = as_array(a), as_position(offset)
    i, j = operator.index(axis1), operator.index(axis2)
    view = x._make_read_only_view(lambda base: ops.diagonal(base, k, i, j), "diagonal")
    *others, down, right = moveaxis(x, (i, j), (-2, -1))._layout()[1]
    return view._set_strides((*others, down + right))


@traceable
def sliding_window_view(x: Operand, window_shape: int | Sequence[int], axis: Axes = None) -> Array:
    """A read-only view of all windows, whose axes come last."""
    array = _viewable(x)
    axes, window = as_axes(axis, array.ndim), [operator.index(n) for n in as_tuple(window_shape)]
    view = array._make_read_only_view(lambda base: ops.unfold(base, axes, window), "a window view")
    strides = array._layout()[1]
    return view._set_strides(strides + tuple(strides[i] for i in axes))


@traceable
def array_split(
    ary: Operand, indices_or_sections: int | Sequence[int | Size], axis: int = 0
) -> list[Array]:
    """Views of the pieces between positions, or of a number of pieces that are nearly equal."""
    x = as_array(ary)
    axis = as_axis(axis, x.ndim)
    if ndim(indices_or_sections):
        cuts = [as_size(cut) for cut in as_tuple(indices_or_sections)]
    else:
        count, length = _count_pieces(indices_or_sections), x.shape[axis]
        cuts = [length // count * i + min_size(length % count, i) for i in range(1, count)]
    return [x[on_axis(axis, slice(*ends))] for ends in itertools.pairwise([None, *cuts, None])]


def _count_pieces(sections: int | Sequence[int | Size]) -> int:
    count = operator.index(as_size(sections))
    if count < 1:
        raise Error(f"an array cannot be split into {count} pieces")
    return count


@traceable
def split(
    ary: Operand, indices_or_sections: int | Sequence[int | Size], axis: int = 0
) -> list[Array]:
    """Views of the pieces between positions, or of a number of equal pieces."""
    if ndim(indices_or_sections):
        return array_split(ary, indices_or_sections, axis)
    count, length = _count_pieces(indices_or_sections), size(ary, axis)
    graph().require(-(length % count), f"{length} elements do not make {count} equal pieces")
    return array_split(ary, [length // count * i for i in range(1, count)], axis)


def vsplit(ary: Operand, indices_or_sections: int | Sequence[int | Size]) -> list[Array]:
    """`split` along the first axis."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Operand, indices_or_sections: int | Sequence[int | Size]) -> list[Array]:
    """`split` along the second axis, or the only one."""
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0)


@traceable
def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each position on an axis."""
    return tuple(moveaxis(x, axis, 0))
