"""Trains a small convolutional classifier on scikit-learn's handwritten digits.

    ./dev build && ./dev python examples/train_digits.py

The forward pass, the backward pass and Adam's update are one program, which writes over its state.
"""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits

import plait
import plait.numpy as pnp
from plait import nn

Weights = dict[str, Any]

EPOCHS, BATCH, HELD_OUT = 12, 32, 360
SHAPES = {"conv1": (16, 1, 3, 3), "conv2": (32, 16, 3, 3), "dense": (10, 32 * 4 * 4)}


def initialize(random: np.random.Generator) -> Weights:
    weights = {}
    for name, shape in SHAPES.items():
        scale = np.sqrt(2 / np.prod(shape[1:]))
        weights[name] = random.normal(0, scale, shape).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(shape[0], np.float32)
    return weights


@plait.jit
def predict(w: Weights, images: Any) -> Any:
    x = nn.relu(nn.conv(images, w["conv1"], w["conv1_bias"], padding=1))
    x = nn.relu(nn.conv(x, w["conv2"], w["conv2_bias"], padding=1))
    return nn.max_pool(x, 2).reshape(len(x), -1) @ w["dense"].T + w["dense_bias"]


def loss(weights: Weights, images: Any, labels: Any) -> Any:
    log_odds = nn.log_softmax(predict(weights, images))
    return -pnp.mean(pnp.sum(log_odds * nn.one_hot(labels, 10), axis=1))


@plait.jit
def step(state: tuple[Weights, ...], rate: float, images: Any, labels: Any) -> Any:
    weights, means, squares = state
    value, gradients = plait.value_and_grad(loss)(weights, images, labels)
    for name, gradient in gradients.items():
        means[name] += 0.1 * (gradient - means[name])
        squares[name] += 0.001 * (gradient**2 - squares[name])
        weights[name] -= rate * means[name] / (pnp.sqrt(squares[name]) + 1e-8)
    return value


def train() -> float:
    """Returns the accuracy on images that it has not trained on."""
    random, digits = np.random.default_rng(0), load_digits()
    images, labels = (digits.images[:, None] / 16).astype(np.float32), digits.target
    held_out, training = np.split(random.permutation(len(images)), [HELD_OUT])

    weights = initialize(random)
    state = weights, plait.tree_map(np.zeros_like, weights), plait.tree_map(np.zeros_like, weights)
    steps = 0
    for epoch in range(EPOCHS):
        losses = []
        for batch in random.permutation(training)[len(training) % BATCH :].reshape(-1, BATCH):
            steps += 1
            rate = 0.005 * (1 - epoch / EPOCHS) * (1 - 0.999**steps) ** 0.5 / (1 - 0.9**steps)
            losses.append(step(state, rate, images[batch], labels[batch]))
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}")
    return float(np.mean(predict(weights, images[held_out]).argmax(1) == labels[held_out]))


if __name__ == "__main__":
    print(f"held-out accuracy: {train():.1%}")
