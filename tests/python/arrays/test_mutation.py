"""In-place operations, `out=`, assignment and views."""

import itertools

import numpy as np
import pytest

import plait
import plait.numpy as pnp
from tests.python.arrays.oracle import (
    DTYPES,
    assert_same_types,
    assert_same_values,
    execute,
    lines,
    outcome,
    while_tracing,
)

OPERATORS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide",
    "%": "remainder", "**": "power", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor",
    "<<": "left_shift", ">>": "right_shift", "@": "matmul",
}  # fmt: skip
NAMED = {dtype.name: np.array([[3, 100], [7, 2]]).astype(dtype) for dtype in DTYPES}
PAIRS = list(itertools.product(NAMED, NAMED))
CUBE = {"a": np.arange(24.0).reshape(2, 3, 4)}


def in_place(a, op, b):
    return f"x = {a}.copy(); x {op}= {b}; x"


@pytest.mark.parametrize("op", OPERATORS)
def test_in_place_operators_keep_the_type_or_refuse_as_numpy_does(op):
    numbers = [] if op == "@" else ["True", "2", "300", "0.5"]
    assert_same_types([in_place(a, op, b) for a in NAMED for b in [*NAMED, *numbers]], NAMED)


@pytest.mark.parametrize("name", OPERATORS.values())
def test_out_keeps_its_type_or_refuses_as_numpy_does(name):
    sources = [f"np.{name}({a}, {b}, out={a})" for a, b in PAIRS]
    assert_same_types(sources + [f"np.{name}({a}, {a}, out={b})" for a, b in PAIRS], NAMED)


@pytest.mark.parametrize("op", OPERATORS)
@pytest.mark.parametrize("step", [11, pytest.param(1, marks=pytest.mark.full)])
def test_in_place_operators_give_numpys_values(op, step):
    sources = [in_place(a, op, f"{b}.T") for a, b in PAIRS]
    allowed = [s for s in sources if isinstance(outcome(s, np, NAMED), list)]
    assert_same_values(allowed[list(OPERATORS).index(op) % step :: step], NAMED)


def test_an_in_place_product_is_computed_in_the_wider_type():
    a, b = np.float32([1e30, 3]), np.float64([1e-50, 1 / 3])
    assert_same_values(["a *= b; a"], {"a": a, "b": b}, exact=True)


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        ("i += 0.5", TypeError, r"int32\[3\] and a Python float gives float64\[3\]"),
        ("i /= i", TypeError, r"int32\[3\] and int32\[3\] gives float64"),
        ("i *= f[0]", TypeError, r"int32\[3\] and float32\[3\]"),
        ("f[0] += f", ValueError, r"float32\[3\] and float32\[2, 3\] .* never changes its shape"),
        ("f @= f.T", ValueError, r"float32\[2, 3\] and float32\[3, 2\]"),
        ("f <<= i", TypeError, r"float32\[2, 3\] and int32\[3\]"),
        ("np.add(f, 1, out=i)", TypeError, r"float32\[2, 3\] and a Python int .* int32\[3\]"),
        ("i[:] = f", ValueError, r"cannot assign .*\[2, 3\] to elements of shape \[3\]"),
        ("f.diagonal()[0] = 1", ValueError, "diagonal is read-only"),
        ("np.broadcast_to(i, (2, 3)).T[0] += 1", ValueError, "broadcast is read-only"),
    ],
)
def test_a_refusal_names_its_operands(source, kind, message):
    arrays = {"i": np.ones(3, np.int32), "f": np.ones((2, 3), np.float32)}
    assert outcome(source + "; 0", np, dict(arrays)) is kind
    with pytest.raises(kind, match=message):
        while_tracing(lambda i, f: execute(source + "; 0", np, {"i": i, "f": f}), *arrays.values())


def test_writes_reach_the_base_and_its_other_views():
    sources = lines("""
        v = a[1, ::-1, 1::2]; w = a.T; v += 100; a, v, w
        v = a.transpose(2, 0, 1)[1:][::2]; v[...] = -1; a
        v = a.reshape(6, 4)[2:5]; a *= 2; v[0] = 7; a, v
        u, v = np.split(a, 2, axis=2); u[...] = v; v -= 1; a
        d = a.diagonal(1, 1, 2); b = np.broadcast_to(a[0], (2, 3, 4)); a[0] = 5; d, b
        v = np.flip(a[None].squeeze(), 1).swapaxes(0, 2); np.negative(v[1], out=v[2]); a
        a[:, 1:] += a[:, :-1]; a[0] = a[0, ::-1]; a
        a[0, 0, 0], a[1, 1, 1] = a[1, 1, 1], a[0, 0, 0]; a
        v = a[0, :, 1:]; v[None] = v.T; a
        v = a[0, 0, 0, ...]; v += 5; a
        [row.fill(i) for i, row in enumerate(a[0])]; a[1].T[::-1].sort(0); a
        v = np.asarray(a); w = np.array(a); x = a.astype(float, copy=False); v += 1; w += 2; x, w
        v = a[[0, 1]]; v += 1; w = a.flatten(); w += 1; x = +a; x += 1; a
        np.fill_diagonal(a[0], a[1, 0]); np.copyto(a[1], 0, where=a[1] > 20); a
        a.sum(0, out=a[1]); np.clip(a, 2, 20, out=a); np.cumsum(a, 2, out=a); a
    """)
    assert_same_values(sources, CUBE)


def test_a_reshape_is_a_view_exactly_when_numpys_is():
    bases = lines("""
        a
        a.T
        a[:, ::2]
        a[..., ::2]
        a[::-1, ::-1, ::-1]
        a[:, :1, :]
        a[..., :2]
        a.swapaxes(0, 1)
        a.T + 1
        (a.T * a.T).T
        (a.T + a.T.copy()).T
        np.zeros_like(a.T).T
        a.T.astype('f4')
        np.array(a, order='F')
        a[:, None, 0]
    """)
    shapes = ["-1", "2, -1", "-1, 2", "1, -1, 1", "2, 2, -1", "-1, order='F'"]
    sources = [f"({base}).reshape({shape}, copy=False)" for base in bases for shape in shapes]
    assert_same_types([s for s in sources if "np.array" not in s], CUBE)
    assert_same_values([f"x = {base}; x.ravel()[1] = -1; x" for base in bases], CUBE)


def test_a_mutated_argument_is_mutated_for_the_caller():
    def step(state, untouched, total):
        state[1:].T[0] *= untouched
        total += state.sum()

    actual, expected = ([np.ones((3, 2)), np.array([2.0, 3.0]), np.array(1.0)] for _ in range(2))
    plait.jit(step)(*actual)
    step(*expected)
    np.testing.assert_equal(actual, expected)


def test_out_is_written_outside_a_trace():
    out = np.zeros(3, np.float32)
    pnp.add(np.arange(3), 0.5, out=out[::-1])
    np.testing.assert_array_equal(out, [2.5, 1.5, 0.5])


@pytest.mark.parametrize(
    "source",
    lines("""
        np.zeros(3)[0] = x[0]
        np.zeros(3, int)[0] = x[0]
        np.zeros(3)[:] = x
        np.zeros((2, 3))[0] = x
        total = np.zeros(3); total += x
        np.add(x, 1, out=np.zeros(3))
        np.sum(x, out=np.zeros(()))
        np.copyto(np.zeros(3), x)
        np.add.at(np.zeros(3), [0, 0, 1], x)
    """),
)
def test_writing_into_a_plain_array_says_what_to_use(source):
    with pytest.raises(plait.Error, match=r"plait\.numpy\.zeros"):
        while_tracing(lambda x: execute(source + "; 0", np, {"x": x}), np.ones(3))


def test_assignment_to_slices_needs_no_scatter():
    def program(x, row):
        x[1], x[::2, ::-3], x[x < 0] = row, 1, 0

    assert "scatter" not in str(plait.trace(program, np.ones((5, 7)), np.ones(7)))


def test_a_long_chain_of_views_does_not_recurse():
    def program(x):
        view = x
        for _ in range(1100):
            view = view[1:]
        x += 1
        return view.value.shape

    assert while_tracing(program, np.ones(1101)) == (1,)
