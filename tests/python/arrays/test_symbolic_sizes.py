"""One program for every length of an axis."""

import copy

import numpy as np

import plait
import plait.numpy as pnp
from tests.python.arrays.oracle import difference, execute, leaves, lines, under_numpy

SOURCES = lines("""
    a[-1], a[1:], a[::-2], a[: a.shape[0] // 2, 1], a[np.arange(a.shape[0]) % 2, [0]], a[-3:, None]
    a[1::2] = 0; a[::-1, 0] += a[:, 1]; a[-1] = a[0]; a[a > 20] = a.shape[0]; a
    v = a.reshape(-1)[2:]; v *= 2; w = a[:, ::2].ravel(); w += 1; a, w
    a / a.shape[0], a.mean(), a.std(0), a.argmax(0), a.cumsum(), np.median(a, 0), np.diff(a, axis=0)
    np.diagonal(a, -1), np.diag(a[:, 0], 1), np.tril(a), np.eye(a.shape[0]), np.trace(a @ a.T)
    np.roll(a, 2, 0), np.pad(a, 2, 'reflect'), np.tile(a, (2, 1)), np.repeat(a, 2, 0), np.flip(a)
    np.vstack([a, a[0]]), np.array_split(a, 2), np.linspace(0, 1, a.shape[0]), np.ones_like(a)
    np.einsum('ij,ik', a, a), np.sort(-a, 0), np.take_along_axis(a, a.argsort(0), 0), np.outer(a, a)
""")


def test_functions_agree_at_every_length():
    def program(a):
        assert isinstance(a.shape[0], plait.Size)
        return [leaves(execute(source, pnp, {"a": copy.copy(a)})) for source in SOURCES]

    compiled = plait.jit(program, symbolic={"a": {0: "n"}})
    for length in (1, 2, 5, 18):
        a = np.arange(length * 3.0).reshape(length, 3)
        for source, results in zip(SOURCES, compiled(a), strict=True):
            pairs = zip(results, under_numpy(source, {"a": a}), strict=True)
            assert [d for pair in pairs if (d := difference(*pair, exact=False))] == [], source
