"""Random numbers. They follow PyTorch's distributions, but are not the numbers that it draws."""

from collections.abc import Sequence

import numpy as np

from plait._core import Value, ops
from plait._torch.symbols import Extent
from plait._torch.table import Call, Scalar, lowers


def _chance(op: Call, shape: Sequence[Extent], probability: Scalar) -> Value:
    draw = ops.uniform(op.translator.random_key(), shape, np.float32)
    return draw < op.cast(probability, np.float32)


def dropped_out(op: Call, x: Value, p: float) -> list[Value]:
    """The result, and which elements are kept."""
    kept = _chance(op, x.shape, 1 - p)
    return [(x.widen() * kept * (1 / (1 - p) if p < 1 else 0.0)).astype(x.dtype), kept]


@lowers("native_dropout")
def _dropout(op: Call, x: Value, p: float, train: bool | None) -> list[Value]:
    return [x, op.full(x.shape, True, np.bool_)] if train is False else dropped_out(op, x, p)


@lowers("bernoulli bernoulli.p bernoulli.Tensor")
def _bernoulli(op: Call, x: Value, p: Scalar | None = None) -> Value:
    return _chance(op, x.shape, x if p is None else p)


@lowers("rand rand_like")
def _rand(op: Call, _like: object) -> Value:
    return ops.uniform(op.translator.random_key(), op.shape, op.dtype)


@lowers("uniform")
def _uniform(op: Call, x: Value, low: float, high: float) -> Value:
    draw = op.cast(_rand(op, x).widen() * (high - low) + low)
    return draw.eq(high).select(low, draw)  # Rounding may reach the open end.


@lowers("exponential")
def _exponential(op: Call, x: Value, rate: float) -> Value:
    """It is never 0, since samplers divide by it."""
    draw = ops.uniform(op.translator.random_key(), x.shape, op.wide_dtype)
    return (-draw.maximum(2.0**-24)).log1p() / -rate


@lowers("randn randn_like")
def _randn(op: Call, _like: object = None) -> Value:
    return ops.normal(op.translator.random_key(), op.shape, op.wide_dtype)


@lowers("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor normal.float_float")
def _normal(op: Call, mean: Scalar, deviation: Scalar, _size: object = None) -> Value:
    return _randn(op) * op.cast(deviation, op.wide_dtype) + op.cast(mean, op.wide_dtype)


@lowers("normal_functional")
def _normal_like(op: Call, _like: Value, mean: float, deviation: float) -> Value:
    return _normal(op, mean, deviation)


def _words(op: Call) -> Value:
    high, low = (ops.random_bits(op.translator.random_key(), op.shape) for _ in range(2))
    return high.astype(np.uint64) << 32 | low


def _integers(op: Call, low: Extent, high: Extent) -> Value:
    first = op.cast(low, np.uint64)
    return (_words(op).fmod(op.cast(high, np.uint64) - first) + first).astype(np.int64)


lowers("randint")(lambda op, high, _size: _integers(op, 0, high))
lowers("randint.low")(lambda op, low, high, _size: _integers(op, low, high))
lowers("randint_like")(lambda op, _like, high: _integers(op, 0, high))
lowers("randint_like.low_dtype")(lambda op, _like, low, high: _integers(op, low, high))
lowers("randperm")(lambda op, _count: ops.argsort(_words(op), 0, False))
