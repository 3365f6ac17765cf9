"""Ops that make tensors out of numbers."""

import numpy as np

from plait._core import Value
from plait._torch.symbols import Extent
from plait._torch.table import Call, Scalar, lowers
from plait._torch.tensors import is_float


@lowers("full full_like fill.Scalar")
def _full(op: Call, _like: object, fill: Scalar) -> Value:
    return op.full(op.shape, fill)


@lowers("scalar_tensor")
def _scalar(op: Call, number: Scalar) -> Value:
    return op.cast(number)


@lowers("empty.memory_format empty_strided empty_permuted new_empty_strided")
def _empty(op: Call, *_how: object) -> Value:
    return op.full(op.shape, 0)


@lowers("arange.start_step")
def _arange(op: Call, start: Scalar, _end: object, step: Scalar) -> Value:
    dtype = np.float64 if is_float(op.dtype) else np.int64
    return op.iota(op.shape[0]).astype(dtype) * op.cast(step, dtype) + op.cast(start, dtype)


@lowers("prims::iota")
def _iota(op: Call, length: Extent, *, start: Extent, step: Extent, requires_grad: bool) -> Value:
    return op.iota(length) * step + start
