"""What Plait can hold of PyTorch's values, and how their axes lie in memory."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray
from torch.fx.experimental.symbolic_shapes import statically_known_true

from plait._core import Error, Value

DType: TypeAlias = np.dtype[Any]
# A tensor's axes, from the outermost in memory to the innermost.
Order: TypeAlias = Sequence[int]

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
DTYPES: dict[torch.dtype, DType] = {getattr(torch, n): np.dtype(n) for n in _NAMES.split()}
DTYPES[torch.bfloat16] = np.dtype(ml_dtypes.bfloat16)

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
NUMBERS = (*SYMBOLIC, int, float)


class Unsupported(Error):
    """Plait lacks an op, or this use of it."""


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def widened(dtype: DType) -> DType:
    """PyTorch computes on halves in f32, and rounds each op's result."""
    return np.dtype(np.float32) if is_float(dtype) and dtype.itemsize == 2 else dtype


def objection_to(example: Any) -> str | None:
    """Why Plait cannot hold a value like this one, if it cannot."""
    if isinstance(example, list | tuple):
        return next(filter(None, map(objection_to, example)), None)
    if not isinstance(example, torch.Tensor):
        is_plain = example is None or isinstance(example, NUMBERS)
        return None if is_plain else f"a {type(example).__name__}"
    if example.dtype not in DTYPES:
        return f"elements of {example.dtype}"
    if example.layout != torch.strided or example.is_nested:
        return "a sparse or nested tensor"
    if example.is_neg():
        return "a negated view"
    if example.device.type not in ("cpu", "cuda") or example.device.index:
        return f"a tensor on {example.device}"
    return None


def to_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    with torch.utils._python_dispatch._disable_current_modes():
        tensor = tensor.detach().cpu()
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16))
        return np.asarray(tensor.numpy())


def are_equal(a: Any, b: Any) -> bool:
    """Whether two sizes are known to be, without adding a guard."""
    return bool(statically_known_true(a == b))


def dense_order(example: torch.Tensor) -> list[int] | None:
    """None if the elements overlap or have gaps between them."""
    sizes, strides = example.shape, example.stride()
    left = list(range(example.ndim))
    if any(are_equal(size, 0) for size in sizes):
        return left
    order: list[int] = []
    steps = [1]  # PyTorch writes a stride with `max(1, size)` where a size may be 0.
    while fitting := [i for i in left if any(are_equal(strides[i], step) for step in steps)]:
        axis = max(fitting, key=lambda i: (are_equal(sizes[i], 1), i))
        left.remove(axis)
        order.insert(0, axis)
        steps = [steps[0] * sizes[axis], strides[axis] * torch.sym_max(1, sizes[axis])]
    return left + order if all(are_equal(sizes[i], 1) for i in left) else None


def from_memory(stored: Value, order: Order) -> Value:
    """The tensor whose axes `stored` has in this order."""
    return stored.permute(sorted(range(len(order)), key=order.__getitem__))
