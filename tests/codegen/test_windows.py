"""Special schedules for convolution and pooling on a CPU: Winograd's tiles, sliding windows."""

import numpy as np
import pytest

from tests.codegen.graphs import check, integers, model_of, normal
from tests.harness import assert_relative_error
from tests.models.cases import run_onnxruntime


def compile_in_tiles(plait, model, *options):
    compiled = plait.compile(model, "--dump-ir", "dump", *options)
    assert list(plait.folder.glob("dump/*winograd*.s"))
    return compiled


def check_closely(plait, compiled, model, inputs, limit=1e-5):
    (expected,) = run_onnxruntime(model, inputs)
    assert_relative_error(plait.run(compiled, inputs), {"y": expected}, {"y": limit})


@pytest.mark.parametrize(
    "image, filters, pads",
    [
        ((1, 64, 24, 24), (64, 64, 3, 3), "1, 1, 1, 1"),
        ((3, 37, 13, 18), (45, 37, 3, 3), "0, 2, 1, 0"),  # Tiles reach past the image.
        ((1, 256, 7, 7), (80, 256, 3, 3), "1, 1, 1, 1"),  # Small tiles, to spare the weights.
        ((1, 32, 20, 21), (32, 32, 5, 5), "2, 2, 2, 2"),
        ((1, 64, 30, 31), (64, 64, 2, 2), "0, 0, 0, 0"),
        ((1, 48, 3, 12, 13), (48, 48, 1, 3, 3), "0, 1, 1, 0, 1, 1"),
        ((1, 32, 6, 9, 10), (40, 32, 3, 3, 3), "1, 1, 1, 1, 1, 1"),
    ],
)
def test_winograd_convolution(plait, image, filters, pads):
    body = f"a = Relu(x)  c = Conv<pads = [{pads}]>(a, w, b)  y = Sigmoid(c)"
    inputs = {"x": normal(*image)}
    model = model_of(body, inputs, {"w": normal(*filters) / 30, "b": normal(filters[0])})
    check_closely(plait, compile_in_tiles(plait, model), model, inputs)


@pytest.mark.parametrize("cpu", ["x86-64-v3", "native"])
def test_one_compiled_winograd_convolution_runs_at_any_size(plait, cpu):
    body = "c = Conv<pads = [1, 1, 1, 1]>(x, w)  d = Conv<pads = [1, 1, 1, 1]>(c, w)  y = Add(c, d)"
    model = model_of(body, {"x": normal(1)}, {"w": normal(40, 40, 3, 3)}, {"x": "n, 40, h, w"})
    compiled = compile_in_tiles(plait, model, "--cpu", cpu)
    for n, h, w in [(1, 1, 1), (2, 3, 5), (1, 4, 8), (3, 33, 21)]:
        check_closely(plait, compiled, model, {"x": normal(n, 40, h, w)})
    assert plait.run(compiled, {"x": normal(0, 40, 5, 5)})["y"].shape == (0, 40, 5, 5)


def test_winograd_convolution_transforms_weights_that_are_inputs(plait):
    inputs = {"x": normal(4, 32, 32, 32), "w": normal(48, 32, 3, 3)}
    model = model_of("y = Conv(x, w)", inputs)
    check_closely(plait, compile_in_tiles(plait, model), model, inputs)


def test_winograd_convolution_takes_halves(plait):
    inputs = {"x": integers(1, 64, 20, 20)}
    model = model_of("y = Conv(x, w)", inputs, {"w": integers(64, 64, 3, 3)})
    check_closely(plait, compile_in_tiles(plait, model, "--precision", "f16"), model, inputs)


def test_an_infinity_reaches_no_further_than_the_tiles_that_read_it(plait):
    x = normal(1, 64, 26, 26)
    x[0, 3, 12, 12] = np.inf
    model = model_of("y = Conv(x, w)", {"x": x}, {"w": normal(64, 64, 3, 3)})
    is_finite = np.isfinite(plait.run(compile_in_tiles(plait, model), {"x": x})["y"])
    assert not is_finite[..., 10:13, 10:13].any()
    is_finite[..., 8:16, 8:16] = True
    assert is_finite.all()


@pytest.mark.parametrize(
    "use",
    [
        "hole = Equal(c, zero)  y = Cast<to = 1>(hole)",
        "seen = Greater(c, zero)  y = Cast<to = 1>(seen)",
        "some = Add(c, tiny)  y = Div(tiny, some)",
        "y = Floor(c)",
        "y = Sqrt(c)",
        "d = Conv(c, w)  hole = Equal(d, zero)  y = Cast<to = 1>(hole)",
    ],
)
@pytest.mark.parametrize("convolution", ["Conv(x, w)", "ConvTranspose<strides = [2, 2]>(x, wide)"])
def test_the_convolution_of_a_mask_is_exact_where_that_matters(plait, convolution, use):
    mask = np.ones((1, 64, 24, 24), np.float32)
    mask[..., 5:14, 7:18] = 0
    weights = {"w": np.ones((64, 64, 3, 3), "f"), "wide": np.ones((64, 64, 4, 4), "f")}
    weights |= {"zero": np.float32(0), "tiny": np.float32(1e-8)}
    check(plait, f"c = {convolution}  {use}", {"x": mask}, weights, tolerance=1e-6)


def test_a_causal_convolution_does_not_see_what_comes_later(plait):
    x = integers(1, 96, 301)
    x[..., 201:] = np.nan
    check(plait, "y = Conv<pads = [2, 0]>(x, w)", {"x": x}, {"w": integers(96, 96, 3)})


WINDOWS = [
    "Conv<group = 20, pads = [1, 1, 1, 1]>(a, w)",
    "Conv<group = 20, pads = [0, 4, 3, 1], strides = [1, 2], dilations = [2, 2]>(a, w)",
    "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]>(a)",
    "AveragePool<kernel_shape = [2, 5], pads = [1, 2, 0, 2], count_include_pad = 1>(a)",
]
LAYOUTS = {"planar": "Identity(x)", "channels_last": "Transpose<perm = [0, 3, 1, 2]>(x)"}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("is_symbolic", [False, True])
def test_overlapping_windows(plait, window, layout, is_symbolic):
    def arranged(height, width):
        return (2, 20, height, width) if layout == "planar" else (2, height, width, 20)

    back = "Identity" if layout == "planar" else "Transpose<perm = [0, 2, 3, 1]>"
    body = f"a = {LAYOUTS[layout]}  b = {window}  y = {back}(b)"
    symbolic = {"x": ", ".join(map(str, arranged("h", "v")))} if is_symbolic else None
    example = {"x": integers(*arranged(19, 23))}
    model = model_of(body, example, {"w": integers(20, 1, 3, 3)}, symbolic)
    compiled = plait.compile(model)
    for sizes in [(19, 23), (2, 2), (7, 14)] if is_symbolic else [(19, 23)]:
        check_closely(plait, compiled, model, {"x": integers(*arranged(*sizes))}, 1e-6)


@pytest.mark.parametrize("side, stride", [(7, 1), (23, 2), (16, 1)])
@pytest.mark.parametrize("inputs, groups", [(3, 1), (48, 6)])
def test_shallow_convolution_line_by_line(plait, side, stride, inputs, groups):
    body = f"y = Conv<group = {groups}, pads = [1, 1, 1, 1], strides = [{stride}, {stride}]>(x, w)"
    weights = {"w": integers(48, inputs // groups, 3, 3)}
    check(plait, body, {"x": integers(2, inputs, side, side)}, weights)


@pytest.mark.parametrize("channels", [3, 29, 58])
def test_a_product_reads_through_a_channel_shuffle(compiler, channels):
    body = """both = Concat<axis = 1>(a, b)  pairs = Reshape(both, split)
              mixed = Transpose<perm = [0, 2, 1]>(pairs)  rows = Reshape(mixed, flat)
              y = MatMul(rows, w)"""
    inputs = {"a": integers(50, channels), "b": -integers(50, channels)}
    shapes = {"split": [50, 2, channels], "flat": [50, 2 * channels]}
    check(compiler, body, inputs, shapes | {"w": integers(2 * channels, 24)})


def test_a_concat_and_a_pad_are_copied_piece_by_piece(plait):
    inputs = {"a": integers(100, 37), "b": integers(100, 1), "c": integers(100, 90)}
    body = "all = Concat<axis = 1>(a, b, c)  y = Pad(all, pads)"
    check(plait, body, inputs, {"pads": [1, 2, 0, 3]})
