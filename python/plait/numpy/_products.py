"""Products of vectors, matrices and tensors."""

import string
from collections.abc import Sequence
from typing import Any

from plait._array import Array, Operand, as_array, result, value_of
from plait._core import Error, ops
from plait.numpy._arguments import as_axes, deliver, one_of
from plait.numpy._eager import traceable
from plait.numpy._elementwise import multiply
from plait.numpy._joining import pad, stack
from plait.numpy._ufunc import Ufunc
from plait.numpy._views import expand_dims, moveaxis, sliding_window_view, unstack

__all__ = [
    "convolve", "cross", "dot", "einsum", "inner", "kron", "matmul", "matvec", "outer", "tensordot",
    "vdot", "vecdot", "vecmat",
]  # fmt: skip

matmul = Ufunc("matmul", 2, "The product of matrices, whose leading axes broadcast.")


def _letters(labels: Sequence[Any]) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    return "".join("..." if label is Ellipsis else letters[label] for label in labels)


@traceable
def einsum(*operands: Any, out: Operand | None = None, optimize: Any = False) -> Array:
    """Einstein summation, given an equation and arrays, or each array and a list of its labels.

    Operands are contracted from left to right, whatever order `optimize` asks for.
    """
    if isinstance(operands[0], str):
        equation, arrays = operands[0], operands[1:]
    else:
        arrays = operands[: len(operands) - 1 : 2]
        equation = ",".join(map(_letters, operands[1::2]))
        equation += f"->{_letters(operands[-1])}" if len(operands) % 2 else ""
    first, *others = map(as_array, arrays)
    value = ops.einsum(equation, [(x.value, False) for x in (first, *others)])
    terms, _, kept = equation.partition("->")
    labels = [c for c in terms if c.isalpha()]
    sums = set(labels) - set(kept) if "->" in equation else len(set(labels)) < len(labels)
    if others or sums or out is not None or not value.ndim:
        return deliver(value, out, "einsum", "safe")
    return first._make_read_only_view(lambda x: ops.einsum(equation, [(x, False)]), "this einsum")


@traceable
def tensordot(a: Operand, b: Operand, axes: Any = 2) -> Array:
    """Sums products over pairs of axes: two lists, or the last `axes` of `a` and first of `b`."""
    x, y = as_array(a), as_array(b)
    pair = axes if isinstance(axes, Sequence) else (range(-axes, 0), range(axes))
    left, right = as_axes(pair[0], x.ndim), as_axes(pair[1], y.ndim)
    shape, labels = list(y.shape), list(range(x.ndim, x.ndim + y.ndim))
    for i, j in zip(left, right, strict=True):
        shape[j], labels[j] = x.shape[i], i
    y = Array(ops.with_shape(y.value, shape))
    kept = [i for i in (*range(x.ndim), *labels) if i not in left]
    return Array(einsum(x, range(x.ndim), y, labels, kept).value)


@traceable
def dot(a: Operand, b: Operand, out: Operand | None = None) -> Array:
    """Sums products over the last axis of `a` and the second to last, or only one, of `b`."""
    x, y = Array(value_of(a)), Array(value_of(b))
    if not x.ndim or not y.ndim:
        product = multiply(x, y)
    else:
        product = matmul(x, y) if y.ndim <= 2 else tensordot(x, y, (-1, -2))
    return deliver(product.value, out, "dot", "no")


@traceable
def inner(a: Operand, b: Operand, /) -> Array:
    """Sums products over the last axes."""
    x, y = as_array(a), as_array(b)
    return result(tensordot(x, y, (-1, -1) if x.ndim and y.ndim else 0).value)


@traceable
def vdot(a: Operand, b: Operand, /) -> Array:
    """The dot product of the flattened arrays."""
    return matmul(as_array(a).reshape(-1), as_array(b).reshape(-1))


@traceable
def outer(a: Operand, b: Operand, out: Operand | None = None) -> Array:
    """The product of every pair of elements, as a matrix."""
    return multiply(as_array(a).reshape(-1, 1), as_array(b).reshape(1, -1), out=out)


@traceable
def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along an axis. The other axes broadcast."""
    x, y = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    products = x * Array(ops.with_shape(y.value, (*y.shape[:-1], x.shape[-1])))
    return products.sum(-1, products.dtype)


@traceable
def matvec(x1: Operand, x2: Operand, /) -> Array:
    """The products of matrices and vectors, whose leading axes broadcast."""
    return matmul(x1, expand_dims(x2, -1)).squeeze(-1)


@traceable
def vecmat(x1: Operand, x2: Operand, /) -> Array:
    """The products of vectors and matrices, whose leading axes broadcast."""
    return matmul(expand_dims(x1, -2), x2).squeeze(-2)


@traceable
def kron(a: Operand, b: Operand) -> Array:
    """The Kronecker product."""
    x, y = as_array(a), as_array(b)
    rank = max(x.ndim, y.ndim)
    x, y = (expand_dims(z, range(rank - z.ndim)) for z in (x, y))
    product = expand_dims(x, range(1, 2 * rank, 2)) * expand_dims(y, range(0, 2 * rank, 2))
    return product.reshape([m * n for m, n in zip(x.shape, y.shape, strict=True)])


@traceable
def cross(a: Operand, b: Operand, *, axis: int = -1) -> Array:
    """The cross products of the vectors of three elements along an axis."""
    u, v = unstack(a, axis=axis), unstack(b, axis=axis)
    if len(u) != 3 or len(v) != 3:
        raise Error(f"a cross product takes vectors of 3 elements, not {len(u)} and {len(v)}")
    return stack([u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3)], axis)


@traceable
def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    """The convolution of two vectors."""
    one_of("mode", mode, ("full", "same", "valid"))
    x, kernel = as_array(a), as_array(v)
    if x.ndim != 1 or kernel.ndim != 1:
        raise Error(f"convolve takes vectors, not {x!r} and {kernel!r}")
    if isinstance(x.size, int) and len(x) < len(kernel):
        x, kernel = kernel, x
    n = len(kernel)
    widths = {"full": (n - 1, n - 1), "same": (n // 2, (n - 1) // 2), "valid": (0, 0)}[mode]
    return matmul(sliding_window_view(pad(x, widths), n), kernel[::-1])
