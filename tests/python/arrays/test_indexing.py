"""Basic and advanced indexing, and assignment."""

import itertools

import numpy as np
import pytest

import plait
import plait.numpy as pnp
from tests.python.arrays.oracle import (
    assert_same_types,
    assert_same_values,
    execute,
    lines,
    while_tracing,
)

ARRAYS = {
    "a": np.arange(120).reshape(2, 3, 4, 5),
    "i": np.array([1, -2], np.int8),
    "j": np.array([[2], [0], [1]], np.uint32),
    "n": -1,
}
KEYS = lines("""
    1, -1, 2, -5
    ..., None, 1::2
    ::-1, 5:-9:-2, 10**30:, :-10**30:-1
    n, :, n
    :, j, i
    i, :, j
    0, :, i
    :, 0, i, ::-2
    :, i, ..., i, 0
    i, None, j
    None, [0, 1], 1:, [[3], [0]]
    :, [True, False, True], :, [0, 4]
    [[True, False, True], [False, True, True]], 1:
    True, 0
    []
""")


def test_every_short_index_gives_numpys_shape_or_refusal():
    items = ["0", "-4", "1:", "None", "...", "i", "j", "n", "True", "[True, False, True]", "0.5"]
    keys = [", ".join(key) for k in (1, 2, 3) for key in itertools.product(items, repeat=k)]
    arrays = {**ARRAYS, "a": np.zeros((3, 3, 3)), "i": np.array([1, 0])}
    assert_same_types([f"a[{key}]" for key in keys], arrays)


def test_reads_agree():
    assert_same_values([f"a[{key}]" for key in KEYS], ARRAYS)


def test_assignments_agree():
    assert_same_values([f"a[{key}] = -a[{key}] - 0.5; a" for key in KEYS], ARRAYS)


def test_assigned_values_broadcast_and_the_last_repeat_wins():
    sources = lines("""
        a[0, :, 1] = np.arange(5)[None, None, None]; a
        a[i, 0, 0, 0] = i; a[[0, 0], 1] += 1; a
        a[..., ::2] = n; a[1, 1, 1] = [n, 1, a[0, 0, 0, 1], 3, 4]; a
    """)
    assert_same_values(sources, ARRAYS)


def test_a_traced_mask_can_be_assigned_through():
    sources = lines("""
        a[a % 3 == 0] = n; a
        a[:, a[0, :, 0, 0] > 0, 1:] = a[1, 0, 0]; a
        a[a[..., 0, 0] > 50] = a[0] * 2; a
        a[a >= 117] = j[:, 0]; a
        a[n < 0] = 1; a
    """)
    assert_same_values(sources, ARRAYS)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x[x > 0]", "size="),
        ("np.nonzero(x)", "size="),
        ("np.unique(x)", "size="),
        ("np.where(x > 0)", "size="),
        ("np.repeat(x, x)", "size="),
        ("x[x[0] :]", r"x\[start \+ plait.numpy.arange\(length\)\]"),
        ("x.reshape(x[0])", "static argument"),
        ("1 if x[0] else 2", "plait.cond"),
        ("float(x[0])", "static argument"),
        ("range(x[0])", "plait.scan"),
        ("np.asarray(x)", "plait.numpy.asarray"),
        ("np.ones(3)[x]", "plait.numpy.asarray"),
        ("np.linalg.inv(x)", "numpy.linalg.inv cannot be traced"),
        ("np.gcd(x, x)", "gcd cannot be traced"),
    ],
)
def test_what_cannot_be_traced_says_what_to_do(source, message):
    with pytest.raises(plait.Error, match=message):
        while_tracing(lambda x: execute(source, np, {"x": x}), np.arange(3))


def test_a_size_cuts_or_pads_results_that_depend_on_values():
    @plait.jit
    def program(x):
        return (
            pnp.nonzero(x, size=5, fill_value=-1),
            pnp.flatnonzero(x, size=2),
            pnp.compress(x[0] > 0, x, 1, size=3, fill_value=9),
            tuple(pnp.unique_counts(x, size=4, fill_value=-1)),
            pnp.repeat(pnp.arange(3), x[1], size=2),
            pnp.bincount(x.ravel(), size=4),
        )

    expected = (
        ([0, 0, 1, -1, -1], [0, 2, 1, -1, -1]),
        [0, 2],
        [[3, 2, 9], [0, 0, 9]],
        ([0, 2, 3, -1], [3, 2, 1, 0]),
        [1, 1],
        [3, 0, 2, 1],
    )
    np.testing.assert_equal(program(np.array([[3, 0, 2], [0, 2, 0]])), expected)


@pytest.mark.parametrize("source", ["x[x + 1]", "x[x[2] + 1] = 0; x", "x[x > 0] = x; x"])
def test_a_traced_index_that_does_not_fit_fails_the_run(source):
    with pytest.raises(plait.Error):
        plait.jit(lambda x: execute(source, np, {"x": x}))(np.arange(3))
