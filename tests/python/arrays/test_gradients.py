"""Gradients of what plait.numpy writes out in several primitives."""

import copy

import numpy as np

import plait
import plait.numpy as pnp
from tests.python.arrays.oracle import execute, lines

SOURCES = lines("""
    np.log2(abs(x)) + np.log10(x * x) + np.cbrt(x) + np.exp2(x)
    np.hypot(x, x[::-1]) + np.logaddexp(x, x[0]) + np.copysign(x, x[0]) + x % 0.7
    np.sinc(x - 1) + np.polyval(x[0], x) + np.fmax(x, 0.1)
    np.std(x, 0, ddof=1) + np.linalg.norm(x, axis=0) + np.median(x, 0) + np.cumprod(x, 1)
    y = x.copy(); y[1, ::-2] *= x[0, 0]; y.T[0] = 3; y[y < 0] = x[0, 1]; y
    y = x.copy(); y[[0, 0], [1, 2]] = x[1, :2]; np.add.at(y, [1, 1], x); y
    np.pad(x, 2, 'reflect') * np.roll(np.pad(x, 2), 3)
    np.interp(x, [-3, 0.2, 5], x[0]) + np.sort(x)
""")


def weighted(source, namespace, x):
    y = execute(source, namespace, {"x": copy.copy(x)})
    return (y.ravel() * np.cos(np.arange(y.size))).sum()


def test_gradients_agree_with_differences_under_numpy():
    x = np.array([[1.0, -2.0, 0.45], [4.0, 0.3, -1.3]])
    gradients = plait.jit(
        lambda x: [plait.grad(lambda y, s=s: weighted(s, pnp, y))(x) for s in SOURCES]
    )(x)
    steps = np.eye(x.size).reshape(-1, *x.shape) * 1e-6
    for source, gradient in zip(SOURCES, gradients, strict=True):
        slopes = [(weighted(source, np, x + h) - weighted(source, np, x - h)) / 2e-6 for h in steps]
        np.testing.assert_allclose(gradient.ravel(), slopes, 1e-6, 1e-7, err_msg=source)


def test_the_gradient_of_concatenate_is_cut_into_its_pieces():
    def loss(pieces, scale):
        a, b = pieces
        return (pnp.tanh(pnp.concatenate([a * 2, b, a], 1)) * scale).sum()

    rng = np.random.default_rng(0)
    a, b, scale = (rng.standard_normal((5, width)) for width in (3, 18, 24))
    whole = scale / np.cosh(np.concatenate([a * 2, b, a], 1)) ** 2
    first, second, third = np.split(whole, [3, 21], 1)
    gradients = plait.jit(plait.grad(loss))((a, b), scale)
    np.testing.assert_allclose(gradients[0], 2 * first + third, 1e-9)
    np.testing.assert_allclose(gradients[1], second, 1e-9)
