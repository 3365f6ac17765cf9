"""Normalizations."""

import math
from collections.abc import Sequence

import numpy as np

from plait._core import Value, ops
from plait._torch.lowerings.reductions import moments
from plait._torch.nodes import example_of
from plait._torch.symbols import Extent
from plait._torch.table import Call, lowers

Optional = Value | None


def _affine(x: Value, weight: Optional, bias: Optional) -> Value:
    x = x * weight.astype(x.dtype) if weight else x
    return x + bias.astype(x.dtype) if bias else x


def _per_channel(x: Value, *vectors: Optional) -> list[Optional]:
    return [vector and vector.along_axis(1, x.ndim) for vector in vectors]


def _statistics(x: Value, axes: Sequence[int], epsilon: float) -> list[Value]:
    mean, variance = moments(x, axes)
    return [mean, 1 / (variance + epsilon).sqrt()]


def _norm_backward(
    grad: Value, x: Value, mean: Optional, scale: Value, weight: Optional, axes: Sequence[int]
) -> tuple[Value, Value]:
    """The input's gradient, and the products whose sums are the weight's."""
    normalized = (x - mean if mean else x) * scale
    inner = _affine(grad, weight, None)
    across = inner - normalized * (inner * normalized).mean(axes, True)
    return (across - inner.mean(axes, True) if mean else across) * scale, grad * normalized


@lowers("native_layer_norm")
def _layer_norm(
    op: Call, x: Value, shape: Sequence[Extent], weight: Optional, bias: Optional, epsilon: float
) -> list[Value]:
    x, axes = x.widen(), range(-len(shape), 0)
    return [_affine(ops.layer_norm(x, axes, epsilon), weight, bias), *_statistics(x, axes, epsilon)]


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    op: Call,
    grad: Value,
    x: Value,
    shape: Sequence[Extent],
    mean: Value,
    scale: Value,
    weight: Optional,
    *_others: object,
) -> list[Value]:
    grad, rows = grad.widen(), range(x.ndim - len(shape))
    axes = range(-len(shape), 0)
    back, products = _norm_backward(grad, x.widen(), mean.widen(), scale.widen(), weight, axes)
    return [back, products.sum(rows), grad.sum(rows)]


@lowers("_fused_rms_norm")
def _rms_norm(
    op: Call, x: Value, shape: Sequence[int], weight: Optional, epsilon: float | None
) -> list[Value]:
    x, axes = x.widen(), range(-len(shape), 0)
    epsilon = float(np.finfo(x.dtype).eps) if epsilon is None else epsilon
    scale = 1 / ((x * x).mean(axes, True) + epsilon).sqrt()
    return [_affine(ops.rms_norm(x, axes, epsilon), weight, None), scale]


def _grouped(x: Value, groups: int, batch: Extent, space: Extent) -> Value:
    return x.reshape([batch, groups, x.shape[min(x.ndim - 1, 1)] // groups, space])


@lowers("native_group_norm")
def _group_norm(
    op: Call,
    x: Value,
    weight: Optional,
    bias: Optional,
    batch: Extent,
    _channels: Extent,
    space: Extent,
    groups: int,
    epsilon: float,
) -> list[Value]:
    x = x.widen()
    y = _affine(ops.group_norm(x, groups, epsilon), *_per_channel(x, weight, bias))
    return [y, *_statistics(_grouped(x, groups, batch, space), [2, 3], epsilon)]


@lowers("native_group_norm_backward")
def _group_norm_backward(
    op: Call,
    grad: Value,
    x: Value,
    mean: Value,
    scale: Value,
    weight: Optional,
    batch: Extent,
    _channels: Extent,
    space: Extent,
    groups: int,
    _mask: object,
) -> list[Value]:
    grad, inputs = (_grouped(y.widen(), groups, batch, space) for y in (grad, x))
    mean, scale = (ops.expand_dims(y.widen(), [2, 3]) for y in (mean, scale))
    weight = weight and _grouped(weight, groups, 1, 1)
    back, products = _norm_backward(grad, inputs, mean, scale, weight, [2, 3])
    return [back.reshape(x.shape), products.sum([0, 3]), grad.sum([0, 3])]


def _all_but_channels(x: Value) -> list[int]:
    return [0, *range(2, x.ndim)]


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm_inference(
    op: Call,
    x: Value,
    weight: Optional,
    bias: Optional,
    mean: Value,
    variance: Value,
    _momentum: float,
    epsilon: float,
) -> list[Value]:
    weight, bias = weight or op.full(mean.shape, 1), bias or op.full(mean.shape, 0)
    y = ops.batch_norm(x, mean.widen(), variance, weight, bias, epsilon)
    saved = example_of(op.node)[1].shape[0]  # It is empty on a CPU.
    kept = op.translator.symbols.size(saved)
    return [y, *(z.narrow(0, 0, kept) for z in (mean, 1 / (variance.widen() + epsilon).sqrt()))]


@lowers("_native_batch_norm_legit_functional")
def _batch_norm(
    op: Call,
    x: Value,
    weight: Optional,
    bias: Optional,
    old_mean: Optional,
    old_variance: Optional,
    training: bool,
    momentum: float,
    epsilon: float,
) -> list[Optional]:
    if old_mean and old_variance and not training:
        fixed = _batch_norm_inference(op, x, weight, bias, old_mean, old_variance, 0, epsilon)
        return [*fixed, old_mean, old_variance]
    x, axes = x.widen(), _all_but_channels(x)
    mean, variance = moments(x, axes)
    scale = 1 / (variance + epsilon).sqrt()
    y = _affine(ops.layer_norm(x, axes, epsilon), *_per_channel(x, weight, bias))
    count = op.cast(math.prod(x.shape[axis] for axis in axes), x.dtype)
    updated = [
        old and old.widen() * (1 - momentum) + new.reshape([-1]) * momentum
        for old, new in ((old_mean, mean), (old_variance, variance * (count / (count - 1))))
    ]
    return [y, mean, scale, *updated]


@lowers("_native_batch_norm_legit.no_stats")
def _batch_norm_alone(
    op: Call, x: Value, weight: Optional, bias: Optional, training: bool, *rates: float
) -> list[Optional]:
    return _batch_norm(op, x, weight, bias, None, None, training, *rates)[:3]


@lowers("native_batch_norm_backward")
def _batch_norm_backward(
    op: Call,
    grad: Value,
    x: Value,
    weight: Optional,
    old_mean: Value,
    old_variance: Value,
    mean: Value,
    scale: Value,
    training: bool,
    epsilon: float,
    _mask: object,
) -> list[Value]:
    if not training:
        mean, scale = old_mean, 1 / (old_variance.widen() + epsilon).sqrt()
    grad, axes = grad.widen(), _all_but_channels(x)
    mean, scale = (y.widen().along_axis(1, x.ndim) for y in (mean, scale))
    normalized = (x.widen() - mean) * scale
    for_weight, for_bias = (grad * normalized).sum(axes, True), grad.sum(axes, True)
    if training:
        count = math.prod(x.shape[axis] for axis in axes)
        grad = grad - for_bias / count - normalized * (for_weight / count)
    return [grad * _affine(scale, *_per_channel(x, weight, None)), for_weight, for_bias]
