"""Norms and products. There are no factorizations or solvers."""

import math

from plait._array import Array, Operand, as_array
from plait._core import Error
from plait.numpy._arguments import Axes, as_axes, as_inexact, one_of
from plait.numpy._eager import traceable
from plait.numpy._elementwise import not_equal, sqrt
from plait.numpy._products import cross, matmul, tensordot, vecdot
from plait.numpy._views import matrix_transpose

__all__ = [
    "cross",
    "matmul",
    "matrix_norm",
    "matrix_transpose",
    "norm",
    "tensordot",
    "vecdot",
    "vector_norm",
]


@traceable
def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """The `ord`-norm of the elements along axes, by default all."""
    array = as_inexact(x)
    if ord == 2:
        return sqrt((array * array).sum(axis, keepdims=keepdims))
    if ord == math.inf:
        return abs(array).max(axis, keepdims=keepdims, initial=0)
    if ord == -math.inf:
        return abs(array).min(axis, keepdims=keepdims)
    if ord == 0:
        return not_equal(array, 0).sum(axis, array.dtype, keepdims=keepdims)
    return (abs(array) ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord))


def _matrix_norm(x: Array, ord: float | str | None, axes: list[int], keepdims: bool) -> Array:
    one_of("ord", ord, (None, "fro", 1, -1, math.inf, -math.inf))
    if ord is None or isinstance(ord, str):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    sums = vector_norm(x, axis=axes[abs(ord) != 1], keepdims=True, ord=1)
    return vector_norm(sums, axis=axes, keepdims=keepdims, ord=math.copysign(math.inf, ord))


@traceable
def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    """The norm of the matrices on the last two axes, other than by singular values."""
    return norm(x, ord, (-2, -1), keepdims)


@traceable
def norm(
    x: Operand, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Array:
    """`vector_norm` along one axis or `matrix_norm` along two. By default the 2-norm of all."""
    array = as_array(x)
    axes = as_axes(axis, array.ndim)
    if len(axes) == 2 or (ord is None and axis is None):
        return _matrix_norm(array, ord, axes, keepdims)
    if len(axes) != 1 or isinstance(ord, str):
        raise Error(f"there is no norm of order {ord!r} over {len(axes)} axes")
    return vector_norm(array, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
