"""Parts of neural networks. Images are [batch, channels, space...], of any number of axes."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from plait._array import Array, Operand, as_array, as_size, result, value_of
from plait._core import Error, Size, Value, max_size, ops
from plait.numpy import expand_dims, sqrt
from plait.numpy._arguments import Axes, as_axes, as_axis, as_tuple, cast, one_of, promoted
from plait.numpy._eager import traceable

PerAxis: TypeAlias = int | Sequence[int]
Padding: TypeAlias = str | int | Sequence[int | Sequence[int]]


def _real(x: Operand) -> Value:
    array = as_array(x)
    return cast(array, ops.float_for(array.dtype))


def _activation(name: str, doc: str) -> Callable[[Operand], Array]:
    def activation(x: Operand) -> Array:
        return result(getattr(ops, name)(_real(x)))

    activation.__name__ = activation.__qualname__ = name
    activation.__doc__ = doc
    return traceable(activation)


sigmoid = _activation("sigmoid", "1 / (1 + exp(-x)).")
silu = _activation("silu", "x * sigmoid(x).")
softplus = _activation("softplus", "log(1 + exp(x)).")
softsign = _activation("softsign", "x / (1 + |x|).")
mish = _activation("mish", "x * tanh(softplus(x)).")
hard_sigmoid = _activation("hard_sigmoid", "x / 6 + 1 / 2, clipped to the range from 0 to 1.")
hard_swish = _activation("hard_swish", "x * hard_sigmoid(x).")


@traceable
def relu(x: Operand) -> Array:
    """The larger of x and 0."""
    return result(ops.relu(value_of(x)))


@traceable
def leaky_relu(x: Operand, negative_slope: Operand = 0.01) -> Array:
    """x, times a slope where it is negative."""
    value = _real(x)
    return result(ops.leaky_relu(value, cast(negative_slope, value.dtype)))


@traceable
def elu(x: Operand, alpha: float = 1.0) -> Array:
    """x, or alpha * expm1(x) where it is negative."""
    return result(ops.elu(_real(x), float(alpha)))


@traceable
def celu(x: Operand, alpha: float = 1.0) -> Array:
    """x, or alpha * expm1(x / alpha) where it is negative."""
    return result(ops.celu(_real(x), float(alpha)))


@traceable
def gelu(x: Operand, approximate: bool = False) -> Array:
    """x times the normal distribution function, or its approximation by tanh."""
    return result(ops.gelu(_real(x), approximate))


@traceable
def softmax(x: Operand, axis: int = -1) -> Array:
    """exp(x) / sum(exp(x)) along an axis, without overflow."""
    value = _real(x)
    return Array(ops.softmax(value, as_axis(axis, value.ndim)))


@traceable
def log_softmax(x: Operand, axis: int = -1) -> Array:
    """The logarithm of `softmax`, without underflow."""
    value = _real(x)
    return Array(ops.log_softmax(value, as_axis(axis, value.ndim)))


@traceable
def logsumexp(x: Operand, axis: Axes = None, keepdims: bool = False) -> Array:
    """log(sum(exp(x))) along axes, by default all, without overflow."""
    value = _real(x)
    return result(ops.logsumexp(value, as_axes(axis, value.ndim), keepdims))


@traceable
def one_hot(
    indices: Operand, num_classes: int | Size, dtype: DTypeLike = np.float32, axis: int = -1
) -> Array:
    """Adds an axis that is 1 at each index and 0 elsewhere. Negative indices count from the end."""
    return Array(ops.one_hot(value_of(indices), as_size(num_classes), axis)).astype(dtype)


def _affine(x: Value, weight: Operand | None, bias: Operand | None) -> Array:
    scaled = Array(x) if weight is None else Array(x) * weight
    return scaled if bias is None else scaled + bias


def _per_channel(vector: Operand | None, x: Value) -> Array | None:
    if vector is None:
        return None
    return expand_dims(Array(ops.with_shape(value_of(vector), x.shape[1:2])), range(1, x.ndim - 1))


@traceable
def layer_norm(
    x: Operand,
    weight: Operand | None = None,
    bias: Operand | None = None,
    *,
    axis: Axes = -1,
    eps: float = 1e-5,
) -> Array:
    """Gives mean 0 and variance 1 along axes, then scales and shifts."""
    value = _real(x)
    return _affine(ops.layer_norm(value, as_axes(axis, value.ndim), float(eps)), weight, bias)


@traceable
def rms_norm(
    x: Operand, weight: Operand | None = None, *, axis: Axes = -1, eps: float = 1e-6
) -> Array:
    """Divides by the root of the mean square along axes, then scales."""
    value = _real(x)
    return _affine(ops.rms_norm(value, as_axes(axis, value.ndim), float(eps)), weight, None)


@traceable
def group_norm(
    x: Operand,
    groups: int,
    weight: Operand | None = None,
    bias: Operand | None = None,
    *,
    eps: float = 1e-5,
) -> Array:
    """Normalizes each group of channels of each image, then scales and shifts each channel."""
    y = ops.group_norm(_real(x), as_size(groups), float(eps))
    return _affine(y, _per_channel(weight, y), _per_channel(bias, y))


@traceable
def batch_norm(
    x: Operand,
    mean: Operand | None = None,
    variance: Operand | None = None,
    weight: Operand | None = None,
    bias: Operand | None = None,
    *,
    eps: float = 1e-5,
) -> Array:
    """Normalizes each channel, by default with the batch's statistics, then scales and shifts."""
    y = _real(x)
    center, spread = _per_channel(mean, y), _per_channel(variance, y)
    if center is None and spread is None:
        y = ops.layer_norm(y, [0, *range(2, y.ndim)], float(eps))
    elif center is None or spread is None:
        raise Error("batch_norm takes both a mean and a variance, or neither")
    else:
        y = ((Array(y) - center) * (1 / sqrt(spread + eps))).value
    return _affine(y, _per_channel(weight, y), _per_channel(bias, y))


@traceable
def attention(
    query: Operand,
    key: Operand,
    value: Operand,
    mask: Operand | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
) -> Array:
    """softmax(scale * query @ key.mT) @ value, over [batch..., heads, length, features].

    A mask of bools says which keys each query sees, and one of floats is added to the scores. A
    query that sees no key gives zeros. With `causal`, query i sees the keys up to i. The scale is
    by default 1 / sqrt(features). Keys and values may have fewer heads than queries.
    """
    q, k, v = promoted(Array(_real(x)) for x in (query, key, value))
    limit = None if mask is None else value_of(mask)
    return Array(ops.attention(q, k, v, limit, causal, None if scale is None else float(scale)))


def _per_axis(given: Any, rank: int) -> list[Any]:
    items = list(as_tuple(given))
    if len(items) not in (1, rank):
        raise Error(f"{given} does not suit {rank} spatial axes")
    return items * rank if len(items) == 1 else items


class _Window:
    """A sliding window over the spatial axes of `x`."""

    def __init__(self, x: Value, sizes: Any, stride: PerAxis, dilation: PerAxis) -> None:
        if x.ndim < 3:
            raise Error(f"{x} is not [batch, channels, space...]")
        self.space = x.shape[2:]
        self.sizes, self.strides, self.dilations = (
            [operator.index(n) for n in _per_axis(given, len(self.space))]
            for given in (sizes, stride, dilation)
        )

    def _same(self, axis: int) -> tuple[int | Size, int | Size]:
        size, stride = self.space[axis], max(self.strides[axis], 1)
        total = max_size((self.sizes[axis] - 1) * self.dilations[axis] - (size - 1) % stride, 0)
        return total // 2, total - total // 2

    def padded(self, padding: Padding, extra: PerAxis = 0, ceil_mode: bool = False) -> ops.Window:
        """`extra` is taken from the padding after each axis."""
        rank = len(self.space)
        if isinstance(padding, str):
            one_of("padding", padding, ("same", "valid"))
            pairs: list[Any] = [self._same(i) if padding == "same" else (0, 0) for i in range(rank)]
        else:
            pairs = [_per_axis(sides, 2) for sides in _per_axis(padding, rank)]
        low = [as_size(pair[0]) for pair in pairs]
        high = [as_size(pair[1]) - n for pair, n in zip(pairs, _per_axis(extra, rank), strict=True)]
        return ops.Window(self.sizes, self.strides, self.dilations, low, high, ceil_mode)


@traceable
def conv(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Array:
    """Correlates images with weights of [outputs, channels / groups, window...].

    `padding` is "valid", "same", a number, or for each axis a number or a pair.
    """
    images, weights = promoted([x, weight])
    window = _Window(images, weights.shape[2:], stride, dilation).padded(padding)
    y = ops.conv(images, weights, window, groups)
    return _affine(y, None, _per_channel(bias, y))


@traceable
def conv_transpose(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    *,
    stride: PerAxis = 1,
    padding: int | Sequence[int | Sequence[int]] = 0,
    output_padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Array:
    """The transpose of `conv`, with weights of [channels, outputs / groups, window...].

    `padding` is cut off the result, and `output_padding` lengthens it.
    """
    if isinstance(padding, str):
        raise Error("the padding of a transposed convolution must be numbers")
    images, weights = promoted([x, weight])
    window = _Window(images, weights.shape[2:], stride, dilation).padded(padding, output_padding)
    y = ops.conv_transpose(images, weights, window, groups)
    return _affine(y, None, _per_channel(bias, y))


@traceable
def max_pool(
    x: Operand,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> Array:
    """The largest element of each window. The stride is by default the window."""
    images = value_of(x)
    sliding = _Window(images, window, window if stride is None else stride, dilation)
    return Array(ops.max_pool(images, sliding.padded(padding, ceil_mode=ceil_mode)))


@traceable
def avg_pool(
    x: Operand,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """The mean of each window. The stride is by default the window."""
    images = _real(x)
    sliding = _Window(images, window, window if stride is None else stride, 1)
    padded = sliding.padded(padding, ceil_mode=ceil_mode)
    return Array(ops.average_pool(images, padded, count_include_pad))
