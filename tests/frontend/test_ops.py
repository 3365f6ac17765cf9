"""What ONNX's own cases leave out of the standard ops, and ops that users supply."""

import re

import ml_dtypes
import numpy as np
import onnx
import pytest

import plait
import plait.numpy as pnp
from tests.frontend.peer import Fed, assert_matches, floats, one_node, parse
from tests.harness import ROOT

LENGTHS = Fed(np.int32([5, 2, 4]))
BOXES = np.float32([[0.3, 1, 7, 6.5], [-3, -2, 4, 20], [5, 5, 5.2, 5.1]])
IMAGES = Fed(floats(2, 3, 9, 8), 0, 2, 3)


def recurrent(op, gates, *more, **attributes):
    weights = [floats(2, 4 * gates, 6), floats(2, 4 * gates, 4), floats(2, 8 * gates)]
    operands = [Fed(floats(5, 3, 6), 0), *weights, LENGTHS, Fed(floats(2, 3, 4)), *more]
    outputs = 3 if op == "LSTM" else 2
    return one_node(op, operands, outputs, hidden_size=4, direction="bidirectional", **attributes)


def suppression(threshold):
    corners = floats(2, 300, 2, scale=2)
    boxes = Fed(np.concatenate([corners, corners + 1 + abs(corners[::-1])], 2), 1)
    limits = [np.array([40]), np.float32([0.3]), Fed(np.float32([threshold]))]
    return one_node("NonMaxSuppression", [boxes, Fed(floats(2, 3, 300), 2), *limits])


def roi_align(**attributes):
    operands = [IMAGES, Fed(BOXES, 0), Fed(np.array([1, 0, 1]), 0)]
    return one_node("RoiAlign", operands, output_height=2, output_width=3, **attributes)


CASES = {
    "rnn": recurrent("RNN", 1, activations=["LeakyRelu", "Relu"], activation_alpha=[0.2]),
    "gru": recurrent("GRU", 3, clip=0.9),
    "gru_reset_after": recurrent("GRU", 3, linear_before_reset=1),
    "lstm": recurrent("LSTM", 4, floats(2, 3, 4) + 1, floats(2, 12)),
    "lstm_coupled": recurrent("LSTM", 4, input_forget=1),
    "suppression": suppression(0.2),
    "suppression_of_all": suppression(99),
    "roi_align_adaptive": roi_align(),
    "roi_align_max": roi_align(mode="max", sampling_ratio=2, spatial_scale=0.5),
    "max_roi_pool": one_node(
        "MaxRoiPool", [IMAGES, Fed(np.insert(BOXES, 0, [1, 0, 1], 1))], pooled_shape=[2, 3]
    ),
    "deform_conv": one_node(
        "DeformConv",
        [Fed(floats(2, 4, 6, 5)), floats(6, 2, 3, 2), Fed(floats(2, 24, 3, 3), 0), floats(6)],
        group=2,
        offset_group=2,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 0],
    ),
    "unique_rows": one_node("Unique", [Fed(np.sign(floats(40, 3)), 0)], 4, axis=0, sorted=0),
    "determinant": one_node("Det", [Fed(floats(3, 7, 7), 0, 1, 2)]),
    "resize_by_a_third": one_node("Resize", [IMAGES, None, np.float32([1, 1, 1 / 3, 0.73])]),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_onnxruntime(name):
    assert_matches(*CASES[name])


@pytest.mark.parametrize("lengths", [[400], [521], [2048], [1, 2, 400, 521, 1569]], ids=str)
def test_dft_of_any_length_matches_numpy(lengths):
    open_axes = [1] if len(lengths) > 1 else []
    model, _ = one_node("DFT", [Fed(floats(2, lengths[0], 2), *open_axes)])
    compiled = plait.compile(model.SerializeToString())
    for length in lengths:
        x = floats(2, length, 2)
        expected = np.fft.fft(x.view(np.complex64), axis=1)
        error = compiled(x)[0].view(np.complex64) - expected
        assert np.linalg.norm(error) < 1e-5 * np.linalg.norm(expected)


NARROW = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn"]


def cast(x, dtype, **attributes):
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model, feed = one_node("Cast", [Fed(x)], to=code, **attributes)
    model.graph.output[0].type.tensor_type.elem_type = code
    return plait.InferenceSession(model.SerializeToString()).run(None, feed)[0]


@pytest.mark.parametrize("name", [*NARROW, "float8_e8m0fnu"])
def test_every_code_of_a_narrow_float_decodes(name):
    dtype = getattr(ml_dtypes, name)
    x = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=np.uint8).view(dtype)
    np.testing.assert_array_equal(cast(x, np.float32), x.astype(np.float32), strict=True)


@pytest.mark.parametrize("name", NARROW)
def test_every_half_rounds_to_a_narrow_float(name):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    x, dtype = x[~np.isnan(x)], getattr(ml_dtypes, name)
    np.testing.assert_array_equal(cast(x, dtype, saturate=0).view("u1"), x.astype(dtype).view("u1"))


def test_arithmetic_on_codes_is_refused():
    model, _ = one_node("Relu", [Fed(np.zeros(2, ml_dtypes.float8_e5m2))])
    with pytest.raises(plait.Error, match="float8_e5m2 is not supported here"):
        plait.compile(model.SerializeToString())


DRAWS = 20_000
HALVES = Fed(np.full(DRAWS, 0.25, np.float32))


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "mean", "deviation"),
    [
        ("RandomUniform", [], {"shape": [DRAWS], "low": 1.0, "high": 4.0}, 2.5, 0.866),
        ("RandomUniformLike", [HALVES], {"seed": 3.0}, 0.5, 0.289),
        ("RandomNormal", [], {"shape": [DRAWS], "mean": 2.0, "scale": 3.0}, 2, 3),
        ("RandomNormalLike", [HALVES], {}, 0, 1),
        ("Bernoulli", [HALVES], {}, 0.25, 0.433),
        ("Dropout", [HALVES, np.float32(0.2), Fed(np.array(True))], {}, 0.25, 0.125),
        ("Multinomial", [np.log(np.float32([[2, 1, 1]]))], {"sample_size": DRAWS}, 0.75, 0.829),
    ],
)
def test_random_ops_draw_anew_from_their_distribution(op, operands, attributes, mean, deviation):
    model, feed = one_node(op, operands, **attributes)
    compiled = plait.compile(model.SerializeToString())
    [first], [second] = compiled(feed), compiled(feed)
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.04 * deviation)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.04


def test_each_node_and_each_step_draws_other_numbers():
    model = parse("""(int64 n) => (double[?, 2] y) <bool yes = {1}> {
        y = Loop(n, yes)<body = b (int64 i, bool c) => (bool go, double[2] out) {
            go = Identity(c) p = RandomUniform<shape = [1], dtype = 11>()
            q = RandomUniform<shape = [1], dtype = 11>() out = Concat<axis = 0>(p, q) }> }""")
    [y] = plait.compile(model.SerializeToString())(np.array(50))
    assert np.unique(y).size == 100


def test_an_old_opset_broadcasts_from_an_axis():
    model = parse(
        "(float[2, 3, 3] a, float[3] b) => (float y) { y = Add<broadcast = 1, axis = 1>(a, b) }", 6
    )
    [y] = plait.compile(model.SerializeToString())(floats(2, 3, 3), floats(3))
    np.testing.assert_array_equal(y, floats(2, 3, 3) + floats(3)[:, None])


CUSTOM = parse("""(float[n, 4] x) => (float[n, 4] y) {
    a = Neg(x) b = my.Snake<alpha = 2.0, mode = "plain">(a, "") y = Abs(b) }""").SerializeToString()


def snake(x, bias, alpha, mode):
    assert (bias, mode) == (None, "plain")
    return x + pnp.sin(alpha * x) ** 2 / alpha


def test_a_custom_op_is_traced_with_its_attributes():
    x = floats(5, 4)
    [y] = plait.InferenceSession(CUSTOM, custom_ops={"my.Snake": snake}).run(None, {"x": x})
    np.testing.assert_allclose(y, abs(-x + np.sin(2 * x) ** 2 / 2), 1e-5, 1e-6)


def test_a_custom_op_fuses_with_its_neighbors():
    model = plait.compile(CUSTOM, custom_ops={"my.Snake": snake})
    assert len(plait.profile(model, floats(5, 4)).data["kernels"]) == 1


def test_the_cache_tells_custom_ops_apart(monkeypatch, tmp_path):
    monkeypatch.delenv("PLAIT_NO_CACHE")
    monkeypatch.setenv("PLAIT_CACHE_DIR", str(tmp_path))
    for factor in 2, 3:
        ops = {"my.Snake": lambda x, *_, factor=factor, **__: x * factor}
        [y] = plait.compile(CUSTOM, custom_ops=ops)(np.ones((1, 4), np.float32))
        assert y[0, 0] == factor
    assert any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "error", "cause"),
    [
        (None, plait.Error, "must be a function"),
        (lambda *_, **__: (), plait.Error, "returns 0 arrays"),
        (lambda *_, **__: 1 / 0, ZeroDivisionError, "division"),
        (lambda x: x, TypeError, "alpha"),
    ],
)
def test_a_faulty_custom_op_says_why(function, error, cause):
    with pytest.raises(error, match=cause):
        plait.compile(CUSTOM, custom_ops={"my.Snake": function})


def test_the_manuals_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/onnx.md").read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {"np": np, "onnx": onnx, "plait": plait})


def test_a_sequence_may_be_empty_but_not_too_long():
    model, feed = recurrent("GRU", 3)
    assert_matches(model, feed | {"x4": np.int32([5, 0, 2])})
    with pytest.raises(plait.Error, match="length is out of range"):
        plait.compile(model.SerializeToString())(feed | {"x4": np.int32([5, 6, 2])})


def test_a_session_does_not_repeat_random_numbers_when_it_compiles_again():
    model = parse("""(float[4, 4] x, int64[1] axes) => (float[?, ?] y, float[?, ?] z) {
        y = RandomUniformLike(x)
        z = ReduceSum(x, axes) }""")
    session = plait.InferenceSession(model.SerializeToString())
    feeds = [{"x": floats(4, 4), "axes": [axis]} for axis in (0, 1, 0, 1)]
    assert len({session.run(["y"], feed)[0].tobytes() for feed in feeds}) == 4
