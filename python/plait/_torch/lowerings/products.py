"""Products of matrices, and distances between their rows."""

import math

import numpy as np

from plait._core import Value, ops
from plait._torch.table import Call, Scalar, is_number, lowers


@lowers("mm bmm _int_mm mm.dtype bmm.dtype")
def _multiply(op: Call, a: Value, b: Value, *_dtype: object) -> Value:
    return op.cast(a) @ op.cast(b)


@lowers("addmm baddbmm addmv")
def _multiply_add(op: Call, x: Value, a: Value, b: Value, *, beta: Scalar, alpha: Scalar) -> Value:
    if op.example.device.type == "cpu":  # A GPU's halves stay on tensor cores.
        a, b = a.widen(), b.widen()
    product = (a @ b).widen() * op.cast(alpha, op.wide_dtype)
    return product if is_number(beta, 0) else product + x.widen() * op.cast(beta, op.wide_dtype)


def p_norm(rows: Value, p: float) -> Value:
    sizes = rows.widen().abs()
    if p == 0:
        return sizes.ceil().minimum(1).sum([-1])
    if math.isinf(p):
        return sizes.max([-1]).maximum(0)
    return (sizes * sizes).sum([-1]).sqrt() if p == 2 else (sizes**p).sum([-1]) ** (1 / p)


@lowers("_cdist_forward")
def _cdist(op: Call, a: Value, b: Value, p: float, _mode: object) -> Value:
    return p_norm(ops.expand_dims(a, [-2]).widen() - ops.expand_dims(b, [-3]), p)


@lowers("_pdist_forward")
def _pdist(op: Call, x: Value, p: float) -> Value:
    above = ops.triu(op.full([x.shape[0]] * 2, True, np.bool_), op.cast(1, np.int64))
    first, second = (x.take(rows, 0) for rows in ops.nonzero(above, op.shape[0], 0))
    return p_norm(first.widen() - second, p)
