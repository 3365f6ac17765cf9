"""Each schedule at awkward sizes: 1, primes, and one off the edge of a tile, warp or vector.

Products take small integers, so that every precision has to give the exact result."""

import ml_dtypes
import numpy as np
import pytest

from tests.codegen.graphs import check, integers, model_of, normal
from tests.harness import assert_close

PRECISIONS = pytest.mark.parametrize("precision", ["f32", "f16"])


@PRECISIONS
@pytest.mark.parametrize(
    "rows, depth, columns",
    [
        (1, 577, 33),  # A matrix times a vector.
        (2, 64, 130),
        (3, 1, 2),
        (15, 17, 31),
        (17, 1031, 16),  # Deep: the warps divide the depth.
        (7, 5003, 41),  # Deeper than a CPU's cache.
        (33, 65, 63),
        (257, 72, 520),  # From here on, ever larger tiles.
        (703, 130, 764),
        (1407, 40, 1532),
        (13, 2048, 530),  # Rows this far apart are copied.
    ],
)
def test_product_with_weights(compiler, rows, depth, columns, precision):
    body = "p = MatMul(x, w)  q = Add(p, b)  y = Relu(q)"
    weights = {"w": integers(depth, columns), "b": integers(columns)}
    check(compiler, body, {"x": integers(rows, depth)}, weights, precision)


@pytest.mark.parametrize("precision", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("flip_a, flip_b", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("rows, depth, columns", [(40, 104, 72), (38, 36, 19)])
def test_product_of_inputs_in_each_layout(
    compiler, rows, depth, columns, flip_a, flip_b, precision
):
    a, b = integers(rows, depth).clip(-1, 1), integers(depth, columns).clip(-1, 1)
    inputs = {"a": a.T.copy() if flip_a else a, "b": b.T.copy() if flip_b else b}
    model = model_of(f"y = Gemm<transA = {flip_a}, transB = {flip_b}>(a, b)", inputs)
    dtype = {"f32": np.float32, "f16": np.float16}.get(precision, ml_dtypes.bfloat16)
    inputs = {name: x.astype(dtype) for name, x in inputs.items()}
    outputs = compiler.run(model, inputs, "--precision", precision, "--io-precision", precision)
    np.testing.assert_array_equal(outputs["y"].astype(np.float32), a @ b)


def test_a_tall_product_of_inputs(compiler):
    check(compiler, "y = MatMul(x, w)", {"x": integers(2, 1030, 19), "w": integers(2, 19, 21)})


def test_a_table_that_is_also_the_last_layer_is_stored_once(compiler):
    body = "rows = Gather(table, ids)  columns = Transpose(table)  y = MatMul(rows, columns)"
    inputs, table = {"ids": np.array([0, 1002, -1, 17])}, integers(1003, 256)
    check(compiler, body, inputs, {"table": table})
    compiled = compiler.compile(model_of(body, inputs, {"table": table}))
    assert compiled.stat().st_size < 1.5 * table.nbytes


@PRECISIONS
def test_a_prologue_is_not_applied_past_the_depth(compiler, precision):
    inputs = {"a": integers(2, 19, 21), "b": integers(2, 21, 23)}
    body = "c = Add(a, one)  d = Sub(b, one)  y = MatMul(c, d)"
    check(compiler, body, inputs, {"one": np.float32(1)}, precision)


@PRECISIONS
def test_one_compiled_product_runs_at_any_size(compiler, precision):
    shapes = {"a": "batch, m, k", "b": "batch, k, n"}
    model = model_of("y = MatMul(a, b)", dict.fromkeys(shapes, integers(1)), symbolic=shapes)
    compiled = compiler.compile(model, "--precision", precision)
    for batch, m, k, n in [
        (1, 1, 1, 1),
        (3, 65, 257, 31),
        (2, 5, 0, 3),
        (2, 0, 4, 3),
        (1, 64, 64, 64),
    ]:
        a, b = integers(batch, m, k), integers(batch, k, n)
        np.testing.assert_array_equal(compiler.run(compiled, {"a": a, "b": b})["y"], a @ b)


@PRECISIONS
@pytest.mark.parametrize(
    "image, filters, attributes",
    [
        ((1, 3, 23, 21), (17, 3, 7, 7), "strides = [2, 2], pads = [3, 3, 3, 3]"),
        ((2, 16, 9, 7), (24, 16, 3, 3), "pads = [1, 1, 1, 1]"),
        ((1, 10, 8, 8), (9, 10, 3, 2), "pads = [2, 0, 1, 3], dilations = [2, 3]"),
        ((1, 64, 7, 7), (40, 64, 1, 1), "strides = [2, 2]"),
        ((2, 24, 6, 5), (18, 8, 3, 3), "pads = [1, 1, 1, 1], group = 3"),
        ((1, 40, 11, 13), (40, 1, 5, 5), "pads = [2, 2, 2, 2], strides = [2, 1], group = 40"),
        ((1, 40, 9, 6), (40, 4, 3, 3), "pads = [1, 1, 1, 1], group = 10"),
        ((1, 12, 5, 5), (18, 2, 3, 3), "group = 6"),
        ((3, 8, 31), (5, 8, 4), "pads = [3, 0]"),
    ],
    ids=str,
)
def test_convolution(compiler, image, filters, attributes, precision):
    # The first one leaves its result as the second wants it: channels last, and rounded.
    body = f"h = Conv(x, mix)  y = Conv<{attributes}>(h, w)"
    mix = integers(image[1], image[1], *[1] * (len(image) - 2))
    check(compiler, body, {"x": integers(*image)}, {"mix": mix, "w": integers(*filters)}, precision)


@pytest.mark.parametrize(
    "window, attributes",
    [
        ((2, 2), "strides = [2, 2]"),
        ((4, 4), "strides = [2, 2], pads = [1, 1, 1, 1]"),
        ((6, 2), "strides = [3, 1], pads = [2, 0, 4, 1], output_padding = [2, 0]"),
        ((3, 3), "strides = [2, 2], pads = [1, 0, 1, 0]"),
    ],
    ids=str,
)
def test_transposed_convolution(compiler, window, attributes):
    inputs, weights = {"x": integers(2, 9, 5, 7)}, {"w": integers(9, 6, *window)}
    check(compiler, f"y = ConvTranspose<{attributes}>(x, w)", inputs, weights)


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_pooling_of_a_planar_image(compiler, stride):
    window = f"kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [{stride}, {stride}]"
    check(compiler, f"y = MaxPool<{window}>(x)", {"x": normal(1, 3, 9, 211) - 5})


@pytest.mark.parametrize("shape", [(1, 64, 64), (2, 67, 35), (3, 5, 130), (2, 130, 3)], ids=str)
def test_transposition(compiler, shape):
    check(compiler, "t = Transpose<perm = [0, 2, 1]>(x)  y = Neg(t)", {"x": normal(*shape)})


@pytest.mark.parametrize(
    "shape, axis",
    [
        ((300, 7), 1),
        ((5, 33), 1),
        ((9, 768), 1),
        ((3, 4099), 1),
        ((1, 40000), 1),
        ((26, 3), 0),
        ((1001, 37), 0),
        ((3, 130, 64), 1),
    ],
    ids=str,
)
def test_softmax_along_and_across_rows(compiler, shape, axis):
    check(compiler, f"y = Softmax<axis = {axis}>(x)", {"x": normal(*shape)}, tolerance=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_one_compiled_sum_runs_at_any_size(compiler, axis):
    model = model_of("y = ReduceSum(x, axes)", {"x": integers(1)}, {"axes": [axis]}, {"x": "m, n"})
    compiled = compiler.compile(model)
    for x in [integers(1, 1), integers(129, 33), integers(3, 0), integers(0, 3), integers(5, 1000)]:
        np.testing.assert_array_equal(
            compiler.run(compiled, {"x": x})["y"], x.sum(axis, keepdims=True)
        )


@pytest.mark.parametrize("axis", [0, 1])
def test_scan(compiler, axis):
    check(compiler, "y = CumSum(x, axis)", {"x": integers(131, 260)}, {"axis": axis})


@pytest.mark.parametrize("shape", [(5000,), (700, 3), (90, 50)], ids=str)
def test_scatter_applies_repeated_updates_once_each(compiler, shape):
    indices = np.arange(200).reshape(200, 1) * 7 % 60
    inputs = {"x": integers(*shape), "i": indices, "u": integers(200, *shape[1:])}
    check(compiler, 'y = ScatterND<reduction = "add">(x, i, u)', inputs)


def test_concat_of_more_tensors_than_a_kernel_has_parameters(compiler):
    inputs = {f"x{i}": np.float32([i, -i]) for i in range(520)}
    check(compiler, f"y = Concat<axis = 0>({', '.join(inputs)})", inputs)


def attend(q, k, v, mask):
    scores = np.where(mask, q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]), -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e30))
    return (weights @ v / np.maximum(weights.sum(-1, keepdims=True), 1)).astype(np.float32)


def attention_inputs(queries, keys, depth, width):
    mask = normal(queries, keys) > 0
    mask[:2, : keys * 2 // 3] = False  # Whole tiles are masked before the first key that counts.
    shapes = {"q": (queries, depth), "k": (keys, depth), "v": (keys, width)}
    return {name: normal(1, 2, *shapes[name], seed=ord(name)) for name in shapes} | {"mask": mask}


ATTENTION = "y = Attention(q, k, v, mask)"


@pytest.mark.parametrize(
    "sizes",
    [(3, 17, 8, 8), (16, 16, 32, 32), (65, 197, 64, 64), (33, 300, 128, 128), (20, 63, 7, 81)],
    ids=str,
)
def test_attention_is_one_kernel(compiler, sizes):
    inputs = attention_inputs(*sizes)
    compiled = compiler.compile(
        model_of(ATTENTION, inputs), "--precision", "f16", "--dump-ir", "dump"
    )
    assert len(list(compiler.folder.glob("dump/k*_attention.ll"))) == 1
    assert_close(compiler.run(compiled, inputs), {"y": attend(**inputs)}, 0, 4e-3)


def test_one_compiled_attention_runs_at_any_size(compiler):
    shapes = {"q": "1, 2, m, 32", "k": "1, 2, n, 32", "v": "1, 2, n, 32", "mask": "m, n"}
    model = model_of(ATTENTION, attention_inputs(1, 1, 1, 1), symbolic=shapes)
    compiled = compiler.compile(model, "--precision", "f16")
    for queries, keys in [(1, 9), (70, 330), (5, 0), (64, 64)]:
        inputs = attention_inputs(queries, keys, 32, 32)
        assert_close(compiler.run(compiled, inputs), {"y": attend(**inputs)}, 0, 4e-3)


@pytest.mark.parametrize("queries, keys", [(100, 100), (37, 83), (83, 37)])
def test_causal_attention(compiler, queries, keys):
    inputs = attention_inputs(queries, keys, 16, 24)
    inputs["mask"] = np.tri(queries, keys, keys - queries, dtype=bool)
    outputs = compiler.run(model_of(ATTENTION, inputs), inputs)
    assert_close(outputs, {"y": attend(**inputs)}, 0, 1e-5)
