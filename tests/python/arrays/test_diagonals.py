"""Triangles and diagonals."""

import itertools

import numpy as np
import pytest

import plait
import plait.numpy as pnp
from tests.python.arrays.oracle import assert_same_types, assert_same_values, while_tracing

ARRAYS = {"a": np.arange(24.0).reshape(2, 3, 4), "v": np.array([1.0, np.inf, 3.0])}


def test_triangles_that_differ_in_offset_stay_apart():
    both = plait.jit(lambda a: (pnp.tril(a, 1), pnp.tril(a, -1)))(np.ones((2, 2)))
    np.testing.assert_array_equal(both, [[[1, 1], [1, 1]], [[0, 0], [1, 0]]])


def test_diagonals_of_any_axes_and_offset_have_numpys_shape():
    cases = itertools.product(range(-5, 6), range(-3, 3), range(-3, 3))
    assert_same_types([f"np.diagonal(a, {k}, {i}, {j})" for k, i, j in cases], ARRAYS)


def test_diagonals_agree():
    forms = "np.diagonal(a, {}, -1, 0)", "np.diag(a[1], {})", "np.diag(v, {})", "a.trace({}, 1, 2)"
    sources = [form.format(k) for form in forms for k in (-4, -1, 0, 2)]
    assert_same_values([*sources, "np.diag(v[:0], 2)", "a.diagonal(2**31 - 1)"], ARRAYS)


def test_diag_of_a_higher_rank_is_the_diagonal():
    np.testing.assert_array_equal(pnp.diag(ARRAYS["a"], 1, -1, 1), ARRAYS["a"].diagonal(1, -1, 1))


@pytest.mark.parametrize("function", [pnp.diagonal, pnp.diag, pnp.trace])
@pytest.mark.parametrize(
    ("axes", "message"),
    [((1, 1), "named twice"), ((2, -1), "named twice"), ((0, 3), "range"), ((-4, 0), "range")],
)
def test_equal_or_missing_axes_are_refused(function, axes, message):
    with pytest.raises(plait.Error, match=message):
        while_tracing(lambda a: function(a, 0, *axes), ARRAYS["a"])


def test_triangles_stay_apart_under_a_gradient():
    def loss(a):
        return (pnp.tril(a, 1) + 10 * pnp.tril(a, -1)).sum()

    value, gradient = plait.jit(plait.value_and_grad(loss))(np.ones((2, 2)))
    np.testing.assert_equal((value, gradient), (14, np.array([[1, 1], [11, 1]])))


def test_the_gradient_puts_each_element_back():
    takers = [
        lambda x: np.diagonal(x, 1, -1, 0),
        lambda x: np.diagonal(x, -1, 2, 1),
        lambda x: np.diagonal(x, 7),
        lambda x: np.diag(x[1], -1),
        lambda x: np.diag(x[1, 2], -2),
    ]
    a = ARRAYS["a"] + 1
    gradients = plait.jit(
        lambda x: [plait.grad(lambda y, f=f: (f(y) ** 2).sum() / 2)(x) for f in takers]
    )(a)
    np.testing.assert_equal(gradients, [np.where(np.isin(a, f(a)), a, 0) for f in takers])
