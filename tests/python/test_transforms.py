"""Control flow and gradients over nested arguments. The C++ tests cover their rules."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import plait
import plait.numpy as pnp

X = np.float32([1, 2, 3])


def test_cond_matches_dicts_by_key_and_adapts_numbers():
    @plait.jit
    def f(flag, x):
        return plait.cond(
            flag,
            lambda x: {"a": 0, "b": x, "c": None},
            lambda x: {"c": None, "b": -x, "a": x[0]},
            x,
        )

    assert repr(f(True, X)) == repr({"a": np.float32(0), "b": X, "c": None})
    assert repr(f(False, X)) == repr({"a": X[0], "b": -X, "c": None})


def test_while_loop_carries_a_tree_and_may_write_to_its_copy():
    def body(state):
        i, x = state
        x[i] *= 2
        return i + 1, x

    x = X.copy()
    i, doubled = plait.jit(lambda x: plait.while_loop(lambda s: s[0] < 2, body, (0, x)))(x)
    assert (type(i), i) == (int, 2)
    assert_array_equal([x, doubled], [X, [2, 4, 3]])


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_gives_a_python_number_the_type_that_it_meets(reverse):
    def body(total, item):
        return total + item["x"], [total]

    total, [before] = plait.scan(body, 0, {"x": X}, reverse=reverse)
    assert repr(total) == repr(np.float32(6))
    assert_array_equal(before, np.float32([5, 3, 0] if reverse else [0, 1, 3]), strict=True)


def write(x):
    x[...] = 0
    return x


WRITES = {
    "cond": lambda x: plait.cond(x[0] > 0, lambda: write(x), lambda: x),
    "cond operand": lambda x: plait.cond(x[0] > 0, write, write, x),
    "scan view": lambda x: plait.scan(lambda c, _: (c + x[0], write(x[:1])), x, length=2),
    "scan item": lambda x: plait.scan(lambda c, row: (c, write(row)), 0, x[None]),
    "while": lambda x: plait.while_loop(lambda c: c[0] > 0, lambda c: write(x), x),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_body_cannot_write_to_an_outer_array(name):
    with pytest.raises(plait.Error, match=r"from outside|read-only"):
        plait.trace(WRITES[name], X)


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda x: plait.cond(x[0], lambda: (x, x), lambda: x), r"\(\*, \*\) and \*"),
        (lambda x: plait.cond(x[0], lambda: x, lambda: x[:1]), r"f32\[3\] and f32\[1\]"),
        (lambda x: plait.scan(lambda c, x: c, x, x), "must return a pair"),
        (plait.grad(lambda x: x), "needs a float scalar"),
        (plait.grad(lambda x: (x[0], x)), "has_aux"),
        (plait.grad(lambda x: x[0], argnums=1), "argnums"),
        (lambda x: plait.grad(lambda i: i * 1.0)(x[0].astype(int)), "float"),
    ],
)
def test_misuse_is_refused(function, message):
    with pytest.raises(plait.Error, match=message):
        plait.trace(function, X)


def test_an_exception_in_a_body_passes_through():
    with pytest.raises(ZeroDivisionError):
        plait.cond(X[0], lambda: 1 / 0, lambda: 1)


def test_value_and_grad_follows_argnums_and_aux():
    def f(a, unused, tree):
        return (a * tree["w"][0]).sum(), {"a": a}

    g = plait.value_and_grad(f, argnums=(2, 0), has_aux=True)
    (value, aux), (by_tree, by_a) = plait.jit(g)(X, 1, {"w": [X * 2], "none": None})
    assert value == 28
    assert by_tree["none"] is None
    assert_array_equal([aux["a"], by_tree["w"][0], by_a], [X, X, X * 2])


def test_grad_outside_jit_compiles_once_and_keeps_integers_static():
    second = plait.grad(plait.grad(lambda x, n: x**n if n else x))
    assert [second(x, 3) for x in (1.0, 2.0)] == pytest.approx([6, 12])
    assert second.cache_size() == 1


def test_an_array_that_is_also_closed_over_is_a_constant_there():
    assert_array_equal(plait.jit(lambda x: plait.grad(lambda y: (x * y).sum())(x))(X), X)


def test_stop_gradient_makes_a_constant():
    assert_array_equal(plait.grad(lambda x: (x * plait.stop_gradient([x])[0]).sum())(X), X)


@pytest.mark.parametrize("wrap", [plait.jit, lambda f: f], ids=["traced", "at once"])
def test_vjp_pulls_back_a_tree(wrap):
    def f(x):
        outputs, pullback = plait.vjp(lambda a, b: {"p": a * b, "s": a.sum()}, x, x * 2)
        return outputs["s"], *pullback({"s": 1.0, "p": x})

    total, by_a, by_b = wrap(f)(X)
    assert total == 6
    assert_array_equal([by_a, by_b], [2 * X * X + 1, X * X])


def test_gradients_pass_through_scan_and_cond():
    def product_of_large(x):
        def step(p, item):
            return plait.cond(item > 1, lambda: p * item, lambda: p), None

        return plait.scan(step, 1.0, x)[0]

    assert_array_equal(plait.grad(product_of_large)(X), [0, 3, 2])


def test_a_training_step_updates_its_state_in_place():
    @plait.jit
    def step(state, x):
        gradients = plait.grad(lambda s: pnp.sum((s["w"] - x) ** 2))(state)
        state["w"] -= 0.25 * gradients["w"]

    state = {"w": np.zeros(3, np.float32)}
    for _ in range(2):
        step(state, X)
    assert_allclose(state["w"], X * 0.75)
