"""Kernels in which fusion meets data-dependent indices, empty axes or updates in place."""

import ctypes
import mmap

import numpy as np
import pytest

import plait
import plait.numpy as pnp
from tests.harness import assert_close


def integers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


def test_a_slice_of_a_gather_may_pick_any_row_of_a_reduction(compiler):
    graph = """(float[3, 100] x, int64[5] i) => (float[3] y)
        <int64[1] axes = {1}, int64[1] start = {2}, int64[1] end = {5}> {
            sums = ReduceSum<keepdims = 0>(x, axes)
            picked = Gather(sums, i)
            y = Slice(picked, start, end)
        }"""
    x, i = integers(3, 100), np.array([0, 1, 0, 1, 2])
    assert_close(compiler.run(graph, {"x": x, "i": i}), {"y": x.sum(1)[i][2:]}, 0, 0)


def test_a_slice_of_a_gather_may_pick_from_any_piece_of_a_concat(compiler):
    graph = """(float[4, 4] x, int64[8] i) => (float[4, 4] y)
        <int64[1] start = {4}, int64[1] end = {8}> {
            square = MatMul(x, x)
            both = Concat<axis = 0>(square, x)
            picked = Gather(both, i)
            y = Slice(picked, start, end)
        }"""
    x, i = integers(4, 4), np.array([0, 1, 2, 3, 0, 1, 6, 7])
    expected = np.concatenate([x @ x, x])[i][4:]
    assert_close(compiler.run(graph, {"x": x, "i": i}), {"y": expected}, 0, 0)


def test_a_result_for_each_row_is_written_beside_a_scan_of_empty_rows(compiler):
    graph = """(float[4, 1] h, float[4, n] x) => (float[4, 1] size, float[4, n] y)
        <int64 axis = {1}> {
            size = Abs(h)
            scaled = Mul(x, size)
            y = CumSum(scaled, axis)
        }"""
    h, x = integers(4, 1) - 5, integers(4, 0)
    assert_close(compiler.run(graph, {"h": h, "x": x}), {"size": -h, "y": x}, 0, 0)


@pytest.mark.parametrize("n", [0, 3])
def test_a_depth_of_whole_slabs_may_have_none(compiler, n):
    graph = """(float[n, 8, 64] a, float[n, 8, 64] b) => (float[8, 8] y) {
            y = Einsum<equation = "nik,njk->ij">(a, b)
        }"""
    a = integers(n, 8, 64)
    expected = np.einsum("nik,njk->ij", a, a + 1)
    assert_close(compiler.run(graph, {"a": a, "b": a + 1}), {"y": expected}, 0, 0)


def test_half_scores_are_rounded_so_that_a_large_mask_absorbs_them(compiler):
    graph = """(float16[4, 8] q, float16[8, 40] k, float16[40, 8] v, float16[4, 40] mask)
        => (float16[4, 8] y) {
            scores = MatMul(q, k)
            masked = Add(scores, mask)
            weights = Softmax(masked)
            y = MatMul(weights, v)
        }"""
    inputs = {"q": integers(4, 8) / 8, "k": integers(8, 40), "v": integers(40, 8)}
    inputs = {name: x.astype(np.float16) for name, x in inputs.items()}
    inputs["mask"] = np.full((4, 40), -65504, np.float16)
    expected = np.tile(inputs["v"].mean(0), (4, 1))
    assert_close(compiler.run(graph, inputs), {"y": expected}, 0, 2e-3)


def test_state_that_feeds_a_scan_is_updated_once():
    def step(h, x):
        h += h
        return np.cumsum(x * h, 1)

    h, x = integers(4, 1), integers(4, 6)
    expected = h.copy()
    np.testing.assert_array_equal(plait.jit(step)(h, x), step(expected, x))
    np.testing.assert_array_equal(h, expected)


def test_state_that_a_gather_reads_is_not_overwritten_meanwhile():
    def step(h, x, i):
        h[...] = np.concatenate([h, x])[i][64:]

    h, x, i = np.arange(64, dtype=np.float32), integers(64), np.arange(128)[::-1].copy()
    plait.jit(step)(h, x, i)
    np.testing.assert_array_equal(h, np.arange(64)[::-1])


def test_a_transposed_read_of_padding_stays_within_its_tensor():
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.float32)
    guard = ctypes.c_void_p(pages.ctypes.data), ctypes.c_size_t(mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(*guard, 0) == 0
    a = pages[len(pages) // 2 :][: 64 * 5].reshape(64, 5)
    a[...], x = integers(64, 5), integers(8, 7)
    product = plait.jit(lambda x, a: x @ pnp.pad(a, ((0, 0), (2, 0))).T)(x, a)
    np.testing.assert_array_equal(product, x[:, 2:] @ a.T)
