"""Every ufunc and operator, on every element type and at the edges of its range."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import plait
import plait.numpy as pnp
from plait.numpy._ufunc import Ufunc
from tests.python.arrays.oracle import (
    DTYPES,
    assert_same_types,
    assert_same_values,
    lines,
    while_tracing,
    words,
)

UFUNCS = {f.__name__: f for f in vars(pnp).values() if isinstance(f, Ufunc)}
UNARY, BINARY = ([n for n, f in UFUNCS.items() if f.nin == k and hasattr(np, n)] for k in (1, 2))
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", "@"]
NAMED = {dtype.name: np.ones((2, 2), dtype) for dtype in DTYPES}
PAIRS = list(itertools.product(NAMED, NAMED))
NUMBERS = ["True", "2", "-1", "300", "2**63", "0.5"]

ROUNDING = words("exp exp2 expm1 log log1p log2 log10 logaddexp power float_power cbrt hypot")
ROUNDING += words("sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh deg2rad rad2deg")
ROUNDING += ["arcsinh", "arccosh", "arctanh"]
EITHER_ZERO = ["minimum", "maximum", "fmin", "fmax"]


def special_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array(
            [x for x in (low, -7, -1, 0, 1, 2, 7, 64, high - 1, high) if x >= low], dtype
        )
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 0.5, 1, 2.5, 3, 8, 1000, info.max, np.inf]
    return np.array([*sizes, *(-np.array(sizes, dtype)), np.nan], dtype)


def grid(first, second):
    a, b = np.meshgrid(special_values(np.dtype(first)), special_values(np.dtype(second)))
    return {"a": a.ravel(), "b": b.ravel()}


def test_unary_ufuncs_give_numpys_types():
    assert_same_types([f"np.{name}({a})" for name in UNARY for a in NAMED], NAMED)


def test_binary_ufuncs_give_numpys_types():
    assert_same_types([f"np.{name}({a}, {b})" for name in BINARY for a, b in PAIRS], NAMED)


def test_python_numbers_are_weak_and_may_overflow():
    operators = [op for op in [*OPERATORS, "<", "=="] if op != "@"]
    cases = list(itertools.product(NAMED, operators, NUMBERS))
    sources = [f"{a} {op} ({n})" for a, op, n in cases] + [f"({n}) {op} {a}" for a, op, n in cases]
    assert_same_types(sources, NAMED)


def test_dtype_and_casting_are_obeyed():
    sources = [f"np.{f}({a}, {a}, dtype='{b}')" for f in ("add", "divide") for a, b in PAIRS]
    rules = "no", "safe", "same_kind", "unsafe"
    sources += [f"np.add({a}, {a}, out={b}, casting='{c}')" for a, b in PAIRS for c in rules]
    sources += [f"{a}.astype('{b}', casting='{c}')" for a, b in PAIRS for c in rules]
    assert_same_types(sources, NAMED)


def test_bfloat16_promotes_as_its_package_says():
    arrays = {**NAMED, "half": np.ones((2, 2), ml_dtypes.bfloat16)}
    sources = [f"half + {other}" for other in [*arrays, "1", "1.5"]]
    assert_same_types([*sources, "np.exp(half)", "half / half", "half.sum()"], arrays)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_float_ufuncs_agree_on_special_values(dtype):
    calls = {name: f"np.{name}(a)" for name in UNARY} | {
        name: f"np.{name}(a, b)" for name in BINARY
    }
    names = [n for n in calls if n != "matmul" and any("d" in t for t in getattr(np, n).types)]
    close = [name for name in names if name in ROUNDING + EITHER_ZERO]
    assert_same_values([calls[name] for name in close] + ["a ** 0.5"], grid(dtype, dtype))
    assert_same_values([calls[n] for n in names if n not in close], grid(dtype, dtype), exact=True)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8"])
def test_integer_ufuncs_agree_on_special_values(dtype):
    sources = [f"a {op} b" for op in OPERATORS if op not in ("**", "@")]
    sources += [
        f"np.{name}(a)"
        for name in ["abs", "sign", "square", "negative", "invert", "floor", "isnan"]
    ]
    sources += ["a ** (b & 63)", "np.fmod(a, b)", "np.fmax(a, b)", "np.reciprocal(a | 1)"]
    assert_same_values(sources, grid(dtype, dtype), exact=True)


def test_bools_add_as_or_and_multiply_as_and():
    sources = [f"a {op} b" for op in OPERATORS if op != "-"] + ["abs(a)", "~a", "a < b", "a.max()"]
    assert_same_values(sources, grid("?", "?"), exact=True)


@pytest.mark.parametrize("types", [("i8", "u8"), ("u8", "i1"), ("u1", "i1")])
def test_integers_compare_exactly(types):
    others = ["b", "-1", "300", "2**63 - 1", "2**64 - 1", "2**70"]
    sources = [f"a {op} {b}, {b} {op} a" for op in ("<", "<=", "==") for b in others]
    assert_same_values(sources, grid(*types))


def test_logarithms_of_powers_are_exact():
    arrays = {"a": 2.0 ** np.arange(-1074, 1024), "b": 10.0 ** np.arange(23)}
    sources = ["np.log2(a)", "np.log10(b)", "np.log2(a[1000:1200].astype('f4'))"]
    assert_same_values(sources, arrays, exact=True)


def test_traced_python_numbers_stay_python_numbers():
    sources = lines("""
        a * (rate * 2), a * (1 - rate ** n), a * -rate, a / n, i + n, i * (n // 2), i < n + 1000
        a * (n / 2), a * n ** -1, i * (flag + flag), a * np.sqrt(rate), a * abs(rate)
        rate *= 3; a * rate
        s = a.sum(); t = s; s += 1; s, t
        s = i[0]; s += 0.5; s, i
    """)
    arrays = {"a": np.ones(2, "f4"), "i": np.ones(2, "i1"), "rate": 0.5, "n": 3, "flag": True}
    assert_same_values(sources, arrays)


@pytest.mark.parametrize(
    ("function", "bad", "message"),
    [
        (lambda x, n: x + n, 200, "out of bounds for int8"),
        (lambda x, n: x**n, -1, "negative integer powers"),
    ],
)
def test_what_numpy_refuses_by_value_fails_the_run(function, bad, message):
    compiled, x = plait.jit(function), np.array([1, 2], np.int8)
    np.testing.assert_array_equal(compiled(x, 3), function(x, 3))
    with pytest.raises(plait.Error, match=message):
        compiled(x, bad)


def test_ufunc_methods_agree():
    sources = lines("""
        np.add.reduce(a), np.maximum.reduce(a, (0, 1)), np.logical_and.reduce(a, 1, keepdims=True)
        np.multiply.accumulate(a, 1), np.minimum.accumulate(a), np.logical_or.accumulate(a > 3)
        np.subtract.outer(a, i), np.less.outer(i, 1)
        np.add.at(a, (i, i), 1.5); np.maximum.at(a, i, a[0] * 2); np.subtract.at(a, 0, 1); a
        np.add(a, 1, out=a, where=a > 2); np.multiply(2, a[0], a); a
    """)
    arrays = {"a": np.arange(6.0).reshape(2, 3), "i": np.array([1, 0, 1])}
    assert_same_values(sources, arrays)
    assert_same_types(sources, arrays)


def test_scipys_error_function_traces():
    special = pytest.importorskip("scipy.special")
    x = np.linspace(-3, 3, 7)
    for function in (special.erf, special.expit):
        np.testing.assert_allclose(plait.jit(lambda x, f=function: f(x))(x), function(x))


def test_complex_numbers_are_refused_by_name():
    for function in (lambda x: x * 1j, lambda x: x.astype(pnp.complex128)):
        with pytest.raises(plait.Error, match="complex128"):
            while_tracing(function, np.ones(2))
