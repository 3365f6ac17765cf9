"""The functions of plait.numpy that are no ufuncs."""

import inspect

import numpy as np
import pytest

import plait
import plait.numpy as pnp
from tests.python.arrays.oracle import (
    DTYPES,
    assert_same_types,
    assert_same_values,
    difference,
    execute,
    leaves,
    lines,
    under_numpy,
    while_tracing,
    words,
)

ARRAYS = {
    "a": (np.arange(24, dtype=np.float32).reshape(2, 3, 4) * 7 % 11 - 3) / 2,
    "m": np.array([[3, -1, 4], [1, 5, -9]], np.int16),
    "v": np.array([2.5, -1.0, 0.25]),
    "s": np.array([[np.nan, -np.inf, 1, -0.0], [np.inf, 2, 2, 0.0], [np.nan] * 4]),
    "e": np.zeros((0, 3), np.float32),
    "i": np.array([2, 0, 2]),
}

CREATION = lines("""
    np.zeros((2, 1)), np.ones(3, 'i1'), np.full((2, 3), v), np.full((), 7), np.empty((0, 2))
    np.zeros_like(m), np.ones_like(a, shape=(2,)), np.full_like(m, 2.7), np.empty_like(e)
    np.arange(5), np.arange(7, 1, -2), np.arange(3, 1), np.arange(0.5, 2, 0.25, 'f4')
    np.linspace(0, 1, 7), np.linspace(v, 4, 3, False, True, axis=1), np.linspace(2, 3, 1)
    np.linspace(-3, 3, 5, dtype=int), np.linspace(0, 1, 0), np.logspace(0, 2, 3)
    np.eye(2, 3, 1), np.identity(2, bool), np.tri(3, 2, -1), np.triu(a, 1), np.tril(v)
    np.meshgrid(v, m[0, :2], i[:1]), np.meshgrid(v, i, indexing='ij', sparse=True)
    np.array([[v[0], 1], (2, m[0, 0])]), np.asarray([1.5, v[0]], 'i4'), np.array(v, ndmin=3)
    np.astype(v, 'i1'), np.copy(m), np.ascontiguousarray(m.T), np.asanyarray(m), np.from_dlpack(v)
""")
ELEMENTWISE = lines("""
    np.clip(s, -1, 1.5), np.clip(m, min=v), np.clip(m, -10**6, 10**6), m.clip(max=2), np.clip(m)
    np.round(s * 1.25), np.round(v, 1), np.around(m * 5, -1), np.fix(v), np.divmod(m, -2)
    np.real(v), np.imag(m), np.isposinf(s), np.isneginf(s), np.nan_to_num(s), np.sinc(v[1:] - 0.25)
    np.where(m > 0, m, 0.5), np.where(v, 1, a[0, 0, 0]), np.select([m < 0, m < 4], [v, m], 9)
    np.isclose(s, s + 1e-9), np.isclose(s, s, equal_nan=True), np.allclose(m, m + 1, atol=1)
    np.array_equal(m, m), np.polyval(v, m), np.nan_to_num(s, nan=1, posinf=2)
""")
MOVEMENT = lines("""
    np.reshape(a, (4, -1)), a.reshape(3, 8, order='F'), np.ravel(m.T), m.flatten('F'), e.ravel()
    np.permute_dims(a, (-1, 0, 1)), np.matrix_transpose(a), np.moveaxis(a, (0, 1), (-1, 0)), a.mT
    np.squeeze(a[:1, :, :1]), np.expand_dims(v, (0, -1)), np.swapaxes(a, 0, -1), np.transpose(m)
    np.flip(a), np.flip(a, (0, 2)), np.fliplr(m), np.flipud(m), np.rot90(a, -1, (2, 0))
    np.atleast_1d(v[0]), np.atleast_2d(v, m), np.atleast_3d(v, m), np.broadcast_arrays(v, m)
    np.broadcast_to(v, (2, 1, 3)), np.unstack(m, axis=1), np.shape(m), np.ndim(m), np.size(a, 1)
    np.split(a, [1, -1], 2), np.array_split(a, 3, -1), np.hsplit(m, 3), np.vsplit(m, 2)
    np.concatenate([m, e, v[None]]), np.concat((m, v), axis=None), np.stack([v, i], -1)
    np.hstack([v, 1]), np.vstack([m, v]), np.dstack([m, m]), np.column_stack([v, m.T])
    np.append(m, 1), np.tile(v, (2, 2)), np.tile(m, 0), np.repeat(m, 2), np.repeat(m, [2, 0, 1], 1)
    np.roll(a, 5), np.roll(a, (1, -5), (0, 2)), np.roll(v, i[0]), np.roll(e, 1, 0)
    np.pad(m, 1), np.pad(m, ((0, 1), (2, 0)), constant_values=((1, 2), (3, 4))), np.pad(e, (1, 0))
    [np.pad(m, (4, 7), mode) for mode in ('edge', 'reflect', 'symmetric', 'wrap')]
""")
INDEXING = lines("""
    np.take(a, i, 1), np.take(m, -1), np.take(v, m, mode='wrap'), np.take(v, m, mode='clip')
    np.take_along_axis(m, i[None], 1), np.unravel_index(i * 5, (3, 4))
    np.put_along_axis(m, i[:2, None], 0, 1); m
""")
REDUCTIONS = lines("""
    np.sum(a), np.sum(m, 0, keepdims=True), np.sum(e, 0), np.sum(s, 1), np.sum(m, ()), v[0].sum(0)
    np.prod(m, 1), np.prod(e), np.sum(a, (0, 2), where=a > 0, initial=2), np.sum(v, dtype='i1')
    np.min(s, 1), np.amax(s, 0), np.max(e, 0, initial=1), np.amin(m, where=m > 1, initial=4)
    np.all(s, 1), np.any(e), np.any(m > 4, 1), np.count_nonzero(s, 1), np.ptp(m, 1)
    np.mean(m), np.mean(s, 0), np.mean(e, 0), np.mean(a, 1, where=a > 0), np.mean(a, dtype='f8')
    np.var(m, 1), np.std(a, (0, 1), ddof=1), np.var(v, correction=3), np.std(s, 1)
    np.average(m), np.average(m, 1, v), np.average(m, weights=m * m), np.trace(m)
    np.argmax(s, 1), np.argmin(s), np.argmax(m, keepdims=True), np.argmin(m > 0, 0)
    np.cumsum(m), np.cumprod(s, 1), np.cumsum(e, 0), np.cumulative_prod(v, include_initial=True)
    np.cumulative_sum(m, axis=1, include_initial=True), np.diff(a, 2), np.diff(m > 0)
    np.diff(m, axis=0, prepend=0, append=v[None]), np.diff(v, 5)
    np.nansum(s, 1), np.nanmean(s, 1), np.nanmin(s, 1), np.nanmax(s, 0), np.nanmax(m)
""")
PRODUCTS = lines("""
    m @ v, v @ a, np.matmul(a.mT, a), e.T @ e, np.dot(a.mT, a), np.dot(v, v), np.dot(a, 2)
    np.inner(m, m), np.vdot(m, m), np.outer(v, m), np.vecdot(a, v[:, None], axis=-2)
    np.tensordot(m, a), np.tensordot(a, m, ((1,), (1,))), np.tensordot(v, v, 0)
    np.matvec(m, v), np.vecmat(v, a), np.kron(v, m), np.cross(m, v)
    np.einsum('ij,ijk->k', m, a), np.einsum('...ji', a), np.einsum('ii', m[:, :2])
    np.einsum(m, [0, 1], v, [1], [0]), np.einsum('i,i,i', v, v, i, optimize=True)
    [np.convolve(v, a[0, 0], mode) for mode in ('full', 'same', 'valid')], np.convolve(i, v[:2])
    np.linalg.norm(a), np.linalg.norm(m, axis=1, keepdims=True), np.linalg.matrix_norm(a)
    [np.linalg.norm(v, p) for p in (0, 1, 3, np.inf, -np.inf)], np.linalg.vector_norm(a, ord=1)
    [np.linalg.norm(m, p) for p in ('fro', 1, -1, np.inf, -np.inf)]
""")
SORTING = lines("""
    np.sort(s), np.sort(m, None), np.argsort(s, 0, stable=True), np.sort(e, 0)
    np.searchsorted(np.sort(v), m), np.searchsorted(i, 2, 'right', np.argsort(i))
    np.isin(m, i + 1), np.isin(s, s[0], invert=True), np.isin(v, e)
    np.median(a), np.median(m, 1, keepdims=True), np.median(s, 0), np.median(a, (0, 2))
    np.quantile(a, 0.25, 1), np.quantile(m, [0, 0.5, 1]), np.percentile(v, 75)
    np.interp(a, [-1, 0, 2], v), np.interp(s, [0, 1, 3], v, left=7, right=8)
""")
DEPENDS_ON_VALUES = lines("""
    np.nonzero(m > 0), np.flatnonzero(i), np.argwhere(s), np.where(i), np.compress(i, m, 1)
    np.unique(s, True, True, True), np.unique(e), np.unique_values(v[:1]), np.unique_counts(i)
    np.unique_all(m * m), np.unique_inverse(m), np.bincount(i), np.bincount(i, v, 5)
    np.repeat(v, i), np.split(v, i[1:]), np.pad(v, i[:2]), np.sum(m, i[1]), np.zeros(i)
    np.std(v, ddof=0.5), np.linalg.norm(v, np.inf), np.transpose(m, np.argsort(i[:2]))
    np.arange(i[0]), np.arange(0.5, 2), np.broadcast_shapes((2, 1), (3,))
    np.roll(v, i[0]), np.tile(v, i[0])
""")
GROUPS = {
    "creation": CREATION,
    "elementwise": ELEMENTWISE,
    "movement": MOVEMENT,
    "indexing": INDEXING,
    "reductions": REDUCTIONS,
    "products": PRODUCTS,
    "sorting": SORTING,
}

STANDARD = words("""
    abs acos acosh add all any arange argmax argmin argsort asarray asin asinh astype atan atan2
    atanh bitwise_and bitwise_invert bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
    bool broadcast_arrays broadcast_shapes broadcast_to can_cast ceil clip complex128 complex64
    concat conj copysign cos cosh count_nonzero cumulative_prod cumulative_sum diff divide e empty
    empty_like equal exp expand_dims expm1 eye finfo flip float32 float64 floor floor_divide
    from_dlpack full full_like greater greater_equal hypot iinfo imag inf int16 int32 int64 int8
    isdtype isfinite isin isinf isnan less less_equal linspace log log10 log1p log2 logaddexp
    logical_and logical_not logical_or logical_xor matmul matrix_transpose max maximum mean meshgrid
    min minimum moveaxis multiply nan negative newaxis nextafter nonzero not_equal ones ones_like
    permute_dims pi positive pow prod real reciprocal remainder repeat reshape result_type roll
    round searchsorted sign signbit sin sinh sort sqrt square squeeze stack std subtract sum take
    take_along_axis tan tanh tensordot tile tril triu trunc uint16 uint32 uint64 uint8 unique_all
    unique_counts unique_inverse unique_values unstack var vecdot where zeros zeros_like
    __array_api_version__ __array_namespace_info__
""")


def test_the_namespace_has_all_of_the_standard():
    namespace = while_tracing(lambda x: x.__array_namespace__(), np.ones(1))
    assert [name for name in STANDARD if not hasattr(namespace, name)] == []


def test_every_function_has_a_docstring():
    layers = [(name, f) for name, f in vars(plait.nn).items() if inspect.getmodule(f) is plait.nn]
    members = [*vars(pnp).items(), *layers]
    public = [(name, f) for name, f in members if callable(f) and not name.startswith("_")]
    assert [name for name, f in public if not inspect.getdoc(f)] == []


@pytest.mark.parametrize("group", GROUPS)
def test_functions_agree(group):
    assert_same_values(GROUPS[group], ARRAYS)


@pytest.mark.parametrize("group", [name for name in GROUPS if name != "creation"])
def test_numpys_own_functions_trace(group):
    assert_same_types(GROUPS[group], ARRAYS)


@pytest.mark.parametrize("source", DEPENDS_ON_VALUES)
def test_outside_a_trace_values_may_decide_shapes(source):
    pairs = zip(leaves(execute(source, pnp, ARRAYS)), under_numpy(source, ARRAYS), strict=True)
    assert not any(difference(*pair, exact=False) for pair in pairs)


def test_result_types_are_numpys_for_every_element_type():
    names = words("sum prod max mean var std cumsum cumprod argmax all trace round diff median")
    calls = [f"np.{name}({{0}})" for name in [*names, "linalg.norm", "average", "count_nonzero"]]
    calls += ["np.dot({0}, int8)", "np.concatenate([{0}, uint8, int8])", "np.where(bool, {0}, 1)"]
    calls += ["np.einsum('ij,jk', {0}, float16)", "np.clip({0}, 0, 1.5)", "np.vecdot({0}, {0})"]
    arrays = {dtype.name: np.ones((2, 2), dtype) for dtype in DTYPES}
    assert_same_types([call.format(name) for call in calls for name in arrays], arrays)


def test_questions_about_types_take_traced_arrays():
    def ask(x, n):
        return pnp.result_type(x, n), pnp.can_cast(x, "f2"), pnp.iinfo(x).max, pnp.finfo(x / 2).bits

    assert while_tracing(ask, np.ones(1, np.int8), 3) == (np.int8, True, 127, 64)
    assert list(pnp.__array_namespace_info__().dtypes(kind="real floating")) == [
        "float32",
        "float64",
    ]


@pytest.mark.parametrize(
    "source",
    lines("""
        np.max(e, 0)
        np.argmax(e)
        np.sum(a, 3)
        np.sum(a, (0, 0))
        a.reshape(5, -1)
        a.transpose(0, 1)
        a.squeeze(0)
        np.concatenate([a, m])
        np.stack([v, v[:2]])
        np.split(v, 2)
        np.pad(v, -1)
        np.tile(v, -1)
        np.broadcast_to(m, (3,))
        m @ m
        np.vecdot(v, v[:1])
        np.tensordot(m, m, 1)
        np.einsum('ij', v)
        np.cumulative_sum(m)
        np.pad(v, 1, 'mean')
        np.sort(v, order='x')
        np.add(v, v, where=v > 0)
        np.add(v, v, subok=False)
        np.linalg.norm(m, 2)
        np.subtract.reduce(v)
        v + np.ma.masked_less([1, 2, 3], 2)
    """),
)
def test_bad_and_unimplemented_arguments_are_errors(source):
    def program(*traced):
        return execute(source, np, dict(zip(ARRAYS, traced, strict=True)))

    with pytest.raises((plait.Error, TypeError)):
        while_tracing(program, *ARRAYS.values())
