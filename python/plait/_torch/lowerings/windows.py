"""Convolution, pooling, and resizing with a filter."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from plait._core import Value, ops
from plait._torch.symbols import Extent
from plait._torch.table import Call, lowers, pull_back
from plait._torch.tensors import Unsupported, is_float

Sizes = Sequence[Extent]


def _window(
    rank: int,
    sizes: Sizes,
    strides: Sizes,
    padding: Sizes,
    dilations: Sizes = (1,),
    ceil_mode: bool = False,
    extension: Sizes = (0,),
) -> ops.Window:
    """A list of one entry stands for all axes, and without strides the windows abut."""

    def each(entries: Any) -> list[Any]:
        listed = [entries] if isinstance(entries, int) else list(entries)
        return listed * rank if len(listed) == 1 else listed

    taps, steps, gaps = (
        list(map(operator.index, each(x))) for x in (sizes, strides or sizes, dilations)
    )
    high = list(map(operator.sub, each(padding), each(extension)))
    return ops.Window(taps, steps, gaps, each(padding), high, ceil_mode)


def _batched(x: Value, rank: int) -> Value:
    return x if x.ndim == rank + 2 else ops.expand_dims(x, [0])


def _convolve(x: Value, weights: Value, how: Sequence[Any]) -> Value:
    strides, padding, dilations, is_transposed, extension, groups = how
    extension = extension if is_transposed else [0]
    window = _window(x.ndim - 2, weights.shape[2:], strides, padding, dilations, False, extension)
    convolve = ops.conv_transpose if is_transposed else ops.conv
    return convolve(x, weights, window, operator.index(groups))


@lowers("convolution")
def _convolution(op: Call, x: Value, weights: Value, bias: Value | None, *how: Any) -> Value:
    if bias and op.example.device.type == "cpu":  # So that halves are rounded only once.
        x, weights = x.widen(), weights.widen()
    y = _convolve(x, weights, how)
    return y + bias.along_axis(1, y.ndim) if bias else y


@lowers("convolution_backward")
def _convolution_backward(
    op: Call, grad: Value, x: Value, weights: Value, _bias_sizes: object, *how: Any
) -> list[Value | None]:
    gradients = pull_back(lambda x, w: _convolve(x, w, how[:-1]), [x, weights], grad)
    return [*gradients, grad.widen().sum([0, *range(2, grad.ndim)])]


def _pool_rank(op: Call) -> int:
    return 3 if "3d" in op.node.target.name() else 2


@lowers("avg_pool2d avg_pool3d")
def _average_pool(
    op: Call,
    x: Value,
    sizes: Sizes,
    strides: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_padding: bool,
    divisor: int | None,
) -> Value:
    rank = _pool_rank(op)
    window = _window(rank, sizes, strides, padding, ceil_mode=ceil_mode)
    x = _batched(x, rank)
    if divisor:
        return ops.sum_pool(x.widen(), window) / divisor
    return ops.average_pool(x, window, count_padding)


@lowers("avg_pool2d_backward avg_pool3d_backward")
def _average_pool_backward(op: Call, grad: Value, x: Value, *how: Any) -> Value | None:
    grad = _batched(grad, _pool_rank(op))
    return pull_back(lambda x: _average_pool(op, x, *how), [x.widen()], grad)[0]


@lowers("max_pool2d_with_indices max_pool3d_with_indices")
def _max_pool(op: Call, x: Value, *how: Any) -> list[Value]:
    rank = _pool_rank(op)
    x, window = _batched(x, rank), _window(rank, *how)
    positions = ops.max_pool_indices(x, window).fmod(math.prod(x.shape[2:]))
    return [ops.max_pool(x, window), positions]


@lowers("max_pool2d_with_indices_backward max_pool3d_with_indices_backward")
def _max_pool_backward(op: Call, grad: Value, x: Value, *how: Any) -> Value | None:
    """Finding each window's first maximum again costs less than storing where it was."""
    rank = _pool_rank(op)
    x, window, axes = _batched(x, rank).widen(), _window(rank, *how[:-1]), range(-rank, 0)
    values = ops.sliding_windows(x, window, -math.inf)
    count = math.prod(values.shape[-rank:])
    places = op.iota(count).astype(np.int32).reshape(values.shape[-rank:])
    first = values.attains(values.max(axes, True)).select(places, count).min(axes, True)
    shares = places.eq(first).select(ops.expand_dims(_batched(grad, rank), axes), 0)
    return pull_back(lambda x: ops.sliding_windows(x, window, 0), [x], shares)[0]


def _adaptive_mean(op: Call, x: Value, axis: int, count: Extent) -> Value:
    """Averages an axis, which counts from the end, into `count` bins."""
    size = x.shape[axis]
    if (
        isinstance(count, int)
        and count
        and (count == 1 or (isinstance(size, int) and size % count == 0))
    ):
        return x.reshape(
            [*x.shape[:axis], count, size // count, *x.shape[x.ndim + axis + 1 :]]
        ).mean([axis])
    bins, places = (
        op.iota(count).along_axis(axis - 1, x.ndim + 1),
        op.iota(size).along_axis(axis, x.ndim + 1),
    )
    first, end = bins * size / count, ((bins + 1) * size + count - 1) / count
    members = ((places >= first) & (places < end)).select(ops.expand_dims(x, [axis - 1]), 0)
    return (members.sum([axis], True) / (end - first)).sum([axis])


@lowers("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def _adaptive_pool(op: Call, x: Value, sizes: Sizes) -> Value:
    def shrink(x: Value, axis: int) -> Value:
        return _adaptive_mean(op, x, axis, sizes[axis])

    return functools.reduce(shrink, range(-len(sizes), 0), x.widen())


@lowers("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward")
def _adaptive_pool_backward(op: Call, grad: Value, x: Value) -> Value | None:
    sizes = grad.shape[-_pool_rank(op) :]
    return pull_back(lambda x: _adaptive_pool(op, x, sizes), [x.widen()], grad)[0]


@lowers("_upsample_bilinear2d_aa _upsample_bicubic2d_aa")
def _resize_smoothly(
    op: Call, x: Value, sizes: Sizes, align_corners: bool, *scales: float | None
) -> Value:
    if align_corners or not is_float(x.dtype):
        raise Unsupported("aligned corners, or integers")
    x = x.widen()
    for axis, size, scale in zip((2, 3), map(operator.index, sizes), scales, strict=True):
        if size != (old := operator.index(x.shape[axis])):
            x = ops.resize_smoothly(
                x, axis, size, scale or size / old, "cubic" in op.node.target.name()
            )
    return x
