"""PyTorch's rules for the element type that a pointwise op computes in.

PyTorch has already chosen the type of each result. Operands are converted to it, except that halves
are computed on in f32, and a scalar beside them keeps that precision.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from plait._core import Value
from plait._torch.nodes import example_of
from plait._torch.table import Call, Scalar, lowers
from plait._torch.tensors import DTYPES, DType


def operand(op: Call, x: Scalar) -> Value:
    if op.dtype == np.bool_:  # Sums and products of bools are those of bytes.
        return op.cast(x).astype(np.uint8)
    is_scalar = not isinstance(x, Value) or (x.ndim == 0 and op.example.ndim > 0)
    return op.cast(x if is_scalar else op.cast(x), op.wide_dtype)


def _enter(names: str, function: Callable[..., Value], convert: Callable[..., Value]) -> None:
    def lowering(op: Call, *args: Any, **kwargs: Any) -> Value:
        operands = [x if x is None or isinstance(x, str) else convert(op, x) for x in args]
        return function(*operands, **kwargs)

    lowers(names)(lowering)


def arithmetic(names: str, function: Callable[..., Value]) -> None:
    """Enters an op that computes in its result's type, or in f32 for halves."""
    _enter(names, function, operand)


def exact(names: str, function: Callable[..., Value]) -> None:
    """Enters an op whose operands all have exactly its result's type."""
    _enter(names, function, Call.cast)


def comparison(names: str, function: Callable[..., Value]) -> None:
    """Enters an op whose operands have the type that their sum would have."""
    _enter(names, function, lambda op, x: op.cast(x, _common_type(op)))


def _common_type(op: Call) -> DType:
    kind = torch._prims_common.ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    examples = map(example_of, op.node.args)
    return DTYPES[torch._prims_common.elementwise_dtypes(*examples, type_promotion_kind=kind)[1]]
