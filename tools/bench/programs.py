"""NumPy-style programs and training steps, written once for Plait, JAX and PyTorch."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any


@dataclass(frozen=True)
class Library:
    """An array namespace, and the few functions that each library spells in its own way."""

    xp: Any
    value_and_grad: Callable[..., Any]
    relu: Callable[[Array], Array]
    gelu: Callable[[Array], Array]
    softmax: Callable[[Array], Array]  # This and the next work on the last axis.
    log_softmax: Callable[[Array], Array]
    conv: Callable[[Array, Array], Array]  # 3x3 with a padding of 1, channels first.
    max_pool: Callable[[Array], Array]  # 2x2.


Program = tuple[Callable[..., Any], tuple[Any, ...]]


def normal(*shape: int, scale: float = 1.0) -> Array:
    return scale * np.random.default_rng(shape).standard_normal(shape, np.float32)


def uniform(count: int, low: float, high: float) -> Array:
    return np.random.default_rng(int(high)).uniform(low, high, count).astype(np.float32)


def one_hot(rows: int, classes: int) -> Array:
    return np.eye(classes, dtype=np.float32)[np.arange(rows) % classes]


def tiny_polynomial(lib: Library) -> Program:
    return (lambda x: (x * x + 2) * x - lib.xp.abs(x)), (normal(16),)


def option_prices(lib: Library) -> Program:
    xp = lib.xp

    def below(d: Array) -> Array:
        return 0.5 + 0.5 * xp.tanh(0.7978846 * (d + 0.044715 * d * d * d))

    def price(spot: Array, strike: Array, years: Array) -> Array:
        spread = 0.3 * xp.sqrt(years)
        d = (xp.log(spot / strike) + 0.065 * years) / spread
        return spot * below(d) - strike * xp.exp(-0.02 * years) * below(d - spread)

    return price, (uniform(1 << 20, 5, 30), uniform(1 << 20, 1, 100), uniform(1 << 20, 0.25, 10))


def heat_stencil(_: Library) -> Program:
    def step(u: Array) -> Array:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u[1:-1, 1:-1] + 0.2 * (around - 4 * u[1:-1, 1:-1])

    return step, (normal(1026, 1026),)


def nearest_center(lib: Library) -> Program:
    def distance(points: Array, centers: Array) -> Array:
        return lib.xp.amin(((points[:, None] - centers) ** 2).sum(-1), 1)

    return distance, (normal(8192, 16), normal(64, 16))


def gravity(lib: Library) -> Program:
    def accelerate(position: Array, mass: Array) -> Array:
        apart = position[None] - position[:, None]
        squared = (apart * apart).sum(-1) + 0.01
        return (apart * (mass / (squared * lib.xp.sqrt(squared)))[..., None]).sum(1)

    return accelerate, (normal(1024, 3), uniform(1024, 1, 2))


def cross_entropy(lib: Library, logits: Array, labels: Array) -> Array:
    return -(lib.log_softmax(logits) * labels).sum(-1).mean()


def loss_gradient(lib: Library) -> Program:
    gradient = lib.value_and_grad(lambda logits, labels: cross_entropy(lib, logits, labels))
    return gradient, (normal(512, 1000), one_hot(512, 1000))


def training_step(lib: Library, loss: Callable[..., Array]) -> Callable[..., Any]:
    """Gradient descent with momentum on `loss(weights, *batch)`."""

    def step(weights: list[Array], momenta: list[Array], *batch: Array) -> Any:
        value, gradients = lib.value_and_grad(loss)(weights, *batch)
        momenta = [0.9 * m + g for m, g in zip(momenta, gradients, strict=True)]
        return value, [w - 0.01 * m for w, m in zip(weights, momenta, strict=True)], momenta

    return step


def with_momenta(weights: list[Array], *batch: Array) -> tuple[Any, ...]:
    return weights, [np.zeros_like(w) for w in weights], *batch


def perceptron_step(lib: Library, batch: int, widths: list[int]) -> Program:
    def loss(weights: list[Array], x: Array, labels: Array) -> Array:
        for w, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            x = lib.relu(x @ w + b)
        return cross_entropy(lib, x @ weights[-2] + weights[-1], labels)

    layers = [(normal(m, n, scale=m**-0.5), normal(n)) for m, n in itertools.pairwise(widths)]
    data = normal(batch, widths[0]), one_hot(batch, widths[-1])
    return training_step(lib, loss), with_momenta([w for layer in layers for w in layer], *data)


def convnet_step(lib: Library) -> Program:
    def loss(weights: list[Array], x: Array, labels: Array) -> Array:
        for w in weights[:-1]:
            x = lib.max_pool(lib.relu(lib.conv(x, w)))
        return cross_entropy(lib, x.reshape(len(x), -1) @ weights[-1], labels)

    weights = [normal(32, 3, 3, 3, scale=0.2), normal(64, 32, 3, 3, scale=0.06)]
    weights.append(normal(4096, 10, scale=0.01))
    return training_step(lib, loss), with_momenta(weights, normal(32, 3, 32, 32), one_hot(32, 10))


def transformer_step(lib: Library) -> Program:
    def norm(x: Array) -> Array:
        return x / lib.xp.sqrt((x * x).mean(-1)[..., None] + 1e-5)

    def loss(weights: list[Array], x: Array, target: Array) -> Array:
        q, k, v = [(norm(x) @ w).reshape(8, 64, 4, 64).swapaxes(1, 2) for w in weights[:3]]
        mixed = lib.softmax(q @ k.swapaxes(2, 3) / 8) @ v
        x = x + mixed.swapaxes(1, 2).reshape(8, 64, 256) @ weights[3]
        return ((x + lib.gelu(norm(x) @ weights[4]) @ weights[5] - target) ** 2).mean()

    weights = [*map(np.copy, normal(4, 256, 256, scale=0.06)), normal(256, 1024, scale=0.06)]
    weights.append(normal(1024, 256, scale=0.03))
    return training_step(lib, loss), with_momenta(weights, *map(np.copy, normal(2, 8, 64, 256)))


PROGRAMS: dict[str, Callable[[Library], Program]] = {
    "tiny_polynomial": tiny_polynomial,
    "option_prices": option_prices,
    "heat_stencil": heat_stencil,
    "nearest_center": nearest_center,
    "gravity": gravity,
    "loss_gradient": loss_gradient,
    "small_mlp_step": lambda lib: perceptron_step(lib, 32, [64, 32, 10]),
    "large_mlp_step": lambda lib: perceptron_step(lib, 256, [784, 1024, 512, 10]),
    "convnet_step": convnet_step,
    "transformer_step": transformer_step,
}
