"""What runs in each call of a graph that `torch.compile` has handed over."""

import ctypes
from collections.abc import Callable, Sequence
from typing import cast

import torch
from torch import Tensor

from plait import _core
from plait._torch.lowerings.strided import extent_of
from plait._torch.tensors import Order

# From PyTorch's stable C interface.
_PARALLEL_FOR = (
    ctypes.cast(ctypes.CDLL(torch._C.__file__).torch_parallel_for, ctypes.c_void_p).value or 0
)


def launcher(
    runner: _core.Runner,
    input_orders: Sequence[Order],
    output_orders: Sequence[Order],
    allocators: Sequence[Callable[..., Tensor] | None],
) -> Callable[..., list[Tensor]]:
    """Kernels run on PyTorch's threads, unless the user has asked for a number of Plait's."""
    threads = runner.threads
    parallel_for = 0 if threads else _PARALLEL_FOR
    run = _core.Launcher(runner, Tensor, input_orders, output_orders, allocators, parallel_for).run

    def plait_segment(*tensors: Tensor) -> list[Tensor]:
        return run(tensors, threads or torch.get_num_threads())

    return plait_segment


def random_key() -> Tensor:
    """It comes from PyTorch's generator, so that `torch.manual_seed` decides it."""
    return torch.empty((), dtype=torch.int64, device="cpu").random_()


def scalar(number: float, dtype: torch.dtype) -> Tensor:
    return torch.scalar_tensor(number, dtype=dtype, device="cpu")


def size_carrier(number: int, sign: int) -> Tensor:
    """A program learns sizes from its inputs' shapes, so this one has a shape and no elements."""
    return torch.empty((max(number * sign, 0), 0), dtype=torch.bool, device="cpu")


def _extent(x: Tensor, strides: Sequence[int]) -> int:
    return cast(int, extent_of(x.shape, strides)) if x.numel() else 0


def with_strides(x: Tensor, strides: Sequence[int], offset: int | None = None) -> Tensor:
    """`x` itself if it lies like that, and otherwise a copy that does."""
    axes = list(zip(x.shape, x.stride(), strides, strict=True))
    if offset in (None, x.storage_offset()) and all(n == 1 or a == b for n, a, b in axes):
        return x
    start = offset or 0
    copy = x.new_empty(start + _extent(x, strides)).as_strided(x.shape, strides, start)
    distinct = tuple(slice(None if stride else 1) for stride in strides)
    copy[distinct] = x[distinct]
    return copy


def memory_under(x: Tensor, strides: Sequence[int]) -> Tensor:
    return with_strides(x, strides).as_strided([_extent(x, strides)], [1])
