"""Runs source text under NumPy and under Plait, and compares. In the text, `np` is either."""

import copy
import warnings

import numpy as np

import plait
import plait.numpy as pnp

DTYPES = [np.dtype(code) for code in "?bhilBHILefd"]
TOLERANCES = {"float16": 2e-3, "float32": 2e-6, "float64": 1e-14}


def execute(source, namespace, arrays):
    """The value of the last line, or of what follows the last semicolon."""
    *statements, last = source.replace("; ", "\n").split("\n")
    scope = {"np": namespace, **arrays}
    exec("\n".join(statements), scope)
    return eval(last, scope)


def leaves(tree):
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [tree]


def under_numpy(source, arrays):
    with warnings.catch_warnings(action="ignore"):
        return leaves(execute(source, np, copy.deepcopy(arrays)))


def under_plait(sources, arrays, namespace=pnp):
    """The results of each source. One program computes them all, each from copies of the arrays."""

    def program(*traced):
        named = list(zip(arrays, traced, strict=True))
        return [
            leaves(execute(source, namespace, {name: copy.copy(x) for name, x in named}))
            for source in sources
        ]

    return plait.jit(program)(*arrays.values())


def while_tracing(function, *arrays):
    """Calls `function` on traced arrays, and compiles nothing."""
    results = []
    plait.trace(lambda *traced: results.append(function(*traced)), *arrays)
    return results[0]


def outcome(source, namespace, arrays):
    """The types and shapes of the results, or the class of Python's that the error belongs to."""
    try:
        with warnings.catch_warnings(action="ignore"):
            results = leaves(execute(source, namespace, arrays))
        return [(pnp.result_type(x), np.shape(x)) for x in results]
    except (TypeError, OverflowError, IndexError, ValueError) as error:
        kinds = TypeError, OverflowError, IndexError, ValueError
        return next(kind for kind in kinds if isinstance(error, kind))


def assert_same_types(sources, arrays):
    """NumPy's own functions give traced arrays the same types, shapes and refusals."""

    def outcomes(*values):
        named = list(zip(arrays, values, strict=True))
        return {s: outcome(s, np, {name: copy.copy(x) for name, x in named}) for s in sources}

    actual, expected = while_tracing(outcomes, *arrays.values()), outcomes(*arrays.values())
    wrong = [f"{s}: {actual[s]}, not {expected[s]}" for s in sources if actual[s] != expected[s]]
    assert not wrong, "\n".join(wrong)


def difference(actual, expected, exact):
    """What is wrong with a result, if anything is. `exact` also tells zeros apart."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    same = actual == expected
    if expected.dtype.kind == "f":
        tolerance, tiny = TOLERANCES[expected.dtype.name], np.finfo(expected.dtype).tiny
        with np.errstate(all="ignore"):
            close = np.isclose(actual, expected, tolerance, tolerance * tiny)
        same = same & (np.signbit(actual) == np.signbit(expected)) if exact else close
        same |= np.isnan(actual) & np.isnan(expected)
    if same.all():
        return None
    return f"{actual[~same][:4]}, not {expected[~same][:4]} at {np.argwhere(~same)[:4].tolist()}"


def assert_same_values(sources, arrays, exact=False):
    wrong = []
    for source, results in zip(sources, under_plait(sources, arrays), strict=True):
        pairs = zip(results, under_numpy(source, arrays), strict=True)
        problems = [(i, difference(*pair, exact)) for i, pair in enumerate(pairs)]
        wrong += [f"{source}: result {i} is {problem}" for i, problem in problems if problem]
    assert not wrong, "\n".join(wrong)


def words(text):
    return text.split()


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]
