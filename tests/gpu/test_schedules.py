"""Each GPU schedule at awkward sizes: 1, primes, and one off the edge of a tile, warp or vector.

Products take small integers, so that every precision has to give the exact result."""

import json

import ml_dtypes
import numpy as np
import onnx
import pytest

from tests.harness import BACKENDS, Tool, assert_close
from tests.models.cases import run_onnxruntime

PRECISIONS = pytest.mark.parametrize("precision", ["f32", "f16"])


@pytest.fixture
def gpu(tmp_path):
    return Tool(BACKENDS["gpu"], tmp_path)


def integers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def model_of(body, inputs, weights=None, symbolic=None):
    """A graph that computes `y`. `symbolic` gives the shapes of inputs whose sizes vary."""
    shapes = {name: ", ".join(map(str, x.shape)) for name, x in inputs.items()} | (symbolic or {})
    types = {np.dtype("float32"): "float", np.dtype("int64"): "int64", np.dtype("bool"): "bool"}
    ports = ", ".join(f"{types[inputs[name].dtype]}[{shapes[name]}] {name}" for name in inputs)
    header = '<ir_version: 11, opset_import: ["": 23]>'
    model = onnx.parser.parse_model(f"{header} graph ({ports}) => (float[] y) {{ {body} }}")
    for name, array in (weights or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def check(gpu, body, inputs, weights=None, precision="f32", tolerance=0):
    model = model_of(body, inputs, weights)
    (expected,) = run_onnxruntime(model, inputs)
    outputs = gpu.run(model, inputs, "--precision", precision)
    assert_close(outputs, {"y": expected}, tolerance, tolerance)


@PRECISIONS
@pytest.mark.parametrize(
    "rows, depth, columns",
    [
        (1, 577, 33),  # A matrix times a vector.
        (2, 64, 130),
        (3, 1, 2),
        (15, 17, 31),
        (17, 1031, 16),  # Deep: the warps divide the depth.
        (33, 65, 63),
        (257, 72, 520),  # From here on, ever larger tiles.
        (703, 130, 764),
        (1407, 40, 1532),
    ],
)
def test_product_with_weights(gpu, rows, depth, columns, precision):
    body = "p = MatMul(x, w)  q = Add(p, b)  y = Relu(q)"
    weights = {"w": integers(depth, columns), "b": integers(columns)}
    check(gpu, body, {"x": integers(rows, depth)}, weights, precision)


@pytest.mark.parametrize("precision", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("flip_a, flip_b", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("rows, depth, columns", [(40, 104, 72), (38, 36, 19)])
def test_product_of_inputs_in_each_layout(gpu, rows, depth, columns, flip_a, flip_b, precision):
    a, b = integers(rows, depth).clip(-1, 1), integers(depth, columns).clip(-1, 1)
    inputs = {"a": a.T.copy() if flip_a else a, "b": b.T.copy() if flip_b else b}
    model = model_of(f"y = Gemm<transA = {flip_a}, transB = {flip_b}>(a, b)", inputs)
    dtype = {"f32": np.float32, "f16": np.float16}.get(precision, ml_dtypes.bfloat16)
    inputs = {name: x.astype(dtype) for name, x in inputs.items()}
    outputs = gpu.run(model, inputs, "--precision", precision, "--io-precision", precision)
    np.testing.assert_array_equal(outputs["y"].astype(np.float32), a @ b)


@PRECISIONS
def test_a_prologue_is_not_applied_past_the_depth(gpu, precision):
    inputs = {"a": integers(2, 19, 21), "b": integers(2, 21, 23)}
    body = "c = Add(a, one)  d = Sub(b, one)  y = MatMul(c, d)"
    check(gpu, body, inputs, {"one": np.float32(1)}, precision)


@PRECISIONS
def test_one_compiled_product_runs_at_any_size(gpu, precision):
    shapes = {"a": "batch, m, k", "b": "batch, k, n"}
    model = model_of("y = MatMul(a, b)", dict.fromkeys(shapes, integers(1)), symbolic=shapes)
    compiled = gpu.compile(model, "--precision", precision)
    for batch, m, k, n in [
        (1, 1, 1, 1),
        (3, 65, 257, 31),
        (2, 5, 0, 3),
        (2, 0, 4, 3),
        (1, 64, 64, 64),
    ]:
        a, b = integers(batch, m, k), integers(batch, k, n)
        np.testing.assert_array_equal(gpu.run(compiled, {"a": a, "b": b})["y"], a @ b)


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
        ((3, 8, 31), (5, 8, 4), "pads = [3, 0]"),
    ],
    ids=str,
)
def test_convolution(gpu, image, filters, attributes, precision):
    # The first one leaves its result as the second wants it: channels last, and rounded.
    body = f"h = Conv(x, mix)  y = Conv<{attributes}>(h, w)"
    mix = integers(image[1], image[1], *[1] * (len(image) - 2))
    check(gpu, body, {"x": integers(*image)}, {"mix": mix, "w": integers(*filters)}, precision)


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
def test_softmax_along_and_across_rows(gpu, shape, axis):
    check(gpu, f"y = Softmax<axis = {axis}>(x)", {"x": normal(*shape)}, tolerance=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_one_compiled_sum_runs_at_any_size(gpu, axis):
    model = model_of("y = ReduceSum(x, axes)", {"x": integers(1)}, {"axes": [axis]}, {"x": "m, n"})
    compiled = gpu.compile(model)
    for x in [integers(1, 1), integers(129, 33), integers(3, 0), integers(0, 3), integers(5, 1000)]:
        np.testing.assert_array_equal(gpu.run(compiled, {"x": x})["y"], x.sum(axis, keepdims=True))


@pytest.mark.parametrize("axis", [0, 1])
def test_scan(gpu, axis):
    check(gpu, "y = CumSum(x, axis)", {"x": integers(131, 260)}, {"axis": axis})


@pytest.mark.parametrize("shape", [(5000,), (700, 3), (90, 50)], ids=str)
def test_scatter_applies_repeated_updates_once_each(gpu, shape):
    indices = np.arange(200).reshape(200, 1) * 7 % 60
    inputs = {"x": integers(*shape), "i": indices, "u": integers(200, *shape[1:])}
    check(gpu, 'y = ScatterND<reduction = "add">(x, i, u)', inputs)


def test_concat_of_more_tensors_than_a_kernel_has_parameters(gpu):
    inputs = {f"x{i}": np.float32([i, -i]) for i in range(520)}
    check(gpu, f"y = Concat<axis = 0>({', '.join(inputs)})", inputs)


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
def test_attention_is_one_kernel(gpu, sizes):
    inputs = attention_inputs(*sizes)
    compiled = gpu.compile(model_of(ATTENTION, inputs), "--precision", "f16", "--dump-ir", "dump")
    assert len(list(gpu.folder.glob("dump/k*_attention.ll"))) == 1
    assert_close(gpu.run(compiled, inputs), {"y": attend(**inputs)}, 0, 4e-3)


def test_one_compiled_attention_runs_at_any_size(gpu):
    shapes = {"q": "1, 2, m, 32", "k": "1, 2, n, 32", "v": "1, 2, n, 32", "mask": "m, n"}
    model = model_of(ATTENTION, attention_inputs(1, 1, 1, 1), symbolic=shapes)
    compiled = gpu.compile(model, "--precision", "f16")
    for queries, keys in [(1, 9), (70, 330), (5, 0), (64, 64)]:
        inputs = attention_inputs(queries, keys, 32, 32)
        assert_close(gpu.run(compiled, inputs), {"y": attend(**inputs)}, 0, 4e-3)


def test_bench_also_times_the_device_alone(gpu):
    compiled = gpu.compile(model_of("y = Neg(x)", {"x": normal(3)}))
    assert json.loads(gpu.succeed("bench", compiled, "--runs", 2, "--json"))["device_ms"] > 0
