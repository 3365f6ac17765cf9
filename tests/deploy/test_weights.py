"""Weights that are supplied or replaced after compiling."""

import json
import subprocess

import numpy as np
import onnx
import pytest

import plait as package
from tests.deploy.deployed import BUILT, QEMU, load, save
from tests.harness import assert_close, assert_relative_error, load_arrays
from tests.models.small_zoo import SMALL_CACHE, SMALL_ZOO
from tools.bench import zoo

X = {"x": np.random.default_rng(9).standard_normal((2, 24), "f")}
LAYERS = """
    a = MatMul(x, w1) b = Add(a, b1) c = LayerNormalization(b, scale, shift) d = Mul(c, gain)
    e = MatMul(d, w2) f = Add(e, b2) y = Reshape(f, shape)
"""
SHAPES = {"w1": (24, 20), "b1": (20,), "scale": (20,), "shift": (20,), "w2": (20, 1), "b2": (1,)}
SHAPE = {"shape": np.array([2])}


def weights(seed, **changes):
    random = np.random.default_rng(seed)
    arrays = {name: random.standard_normal(shape, "f") for name, shape in SHAPES.items()}
    return arrays | {"gain": np.array(0.5, "f")} | changes


def expected(w, x=X["x"]):
    b = x @ w["w1"] + w["b1"]
    c = (b - b.mean(1, keepdims=True)) / np.sqrt(b.var(1, keepdims=True) + np.float32(1e-5))
    return {"y": (((c * w["scale"] + w["shift"]) * w["gain"]) @ w["w2"] + w["b2"]).reshape(2)}


def export(arrays, nodes=LAYERS, rename=str):
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]>'
        f"graph (float[2, 24] x) => (float[2] y) {{{nodes}}}"
    )
    arrays = SHAPE | arrays
    for node in model.graph.node:
        node.input[:] = [rename(name) if name in arrays else name for name in node.input]
    for name in sorted(arrays, key=rename):
        model.graph.initializer.append(onnx.numpy_helper.from_array(arrays[name], rename(name)))
    return model


def write(tool, source):
    """The path of an export, or of a checkpoint of these arrays."""
    if isinstance(source, dict):
        return save(source, tool.folder / "new.safetensors")
    onnx.save(source, tool.folder / "new.onnx")
    return tool.folder / "new.onnx"


def refusal(tool, model, source):
    file = source if hasattr(source, "suffix") else write(tool, source)
    return tool.fail("run", model, "-i", tool.write_arrays(X), "-o", "y.npz", "--weights", file)


@pytest.fixture
def compiled(plait):
    return plait.compile(export(weights(0)))


@pytest.mark.parametrize("options", [[], ["--no-weights"]])
def test_every_weight_takes_effect(compiler, options):
    neutral = {"b1": np.zeros(20, "f"), "scale": np.ones(20, "f"), "shift": np.zeros(20, "f")}
    model = compiler.compile(export(weights(0, b2=np.zeros(1, "f"), **neutral)), *options)
    outputs = compiler.run(model, X, "--weights", write(compiler, weights(1)))
    assert_close(outputs, expected(weights(1)))


def test_a_source_takes_weights_too(tool):
    outputs = tool.run(export(weights(0)), X, "--weights", write(tool, weights(1)))
    assert_close(outputs, expected(weights(1)))


def test_weights_can_be_compiled_in(plait):
    model = plait.compile(export(weights(0)), "--weights", write(plait, weights(1)))
    assert_close(plait.run(model, X), expected(weights(1)))


def test_code_alone_does_not_depend_on_the_weights(plait):
    first = plait.compile(export(weights(0)), "--no-weights").read_bytes()
    assert plait.compile(export(weights(1)), "--no-weights").read_bytes() == first


def test_code_alone_asks_for_weights(plait):
    model = plait.compile(export(weights(0)), "--no-weights")
    assert "--weights" in plait.fail("run", model, "-i", plait.write_arrays(X))


@pytest.mark.parametrize("after", ["import", "fuse"])
def test_a_dump_compiles_to_code_alone(plait, after):
    plait.compile(export(weights(0)), "--dump-ir", "dump")
    (dump,) = plait.folder.glob(f"dump/*-{after}.mlir")
    plait.succeed("export-weights", dump, "-o", "own.safetensors")
    code = plait.compile(dump, "--no-weights")
    assert "--weights" in plait.fail("run", code, "-i", plait.write_arrays(X))
    assert_close(plait.run(code, X, "--weights", "own.safetensors"), expected(weights(0)))


def test_a_model_without_weights_needs_none(plait):
    ramp = "(float[2, 24] x) => (float[2, 24] y) <float a = {0}, float b = {24}, float c = {1}>"
    model = plait.compile(ramp + "{ r = Range(a, b, c) s = Sin(r) y = Add(x, s) }", "--no-weights")
    assert_close(plait.run(model, X), {"y": X["x"] + np.sin(np.arange(24, dtype="f"))})


def test_inspect_lists_what_a_checkpoint_must_have(plait, compiled):
    lines = plait.succeed("inspect", compiled, "--weights").splitlines()
    assert {line.split(":")[0] for line in lines} == weights(0).keys()
    assert {"w1: f32[24, 20]", "gain: f32[] (built into the code)"} <= set(lines)


def test_exported_weights_are_the_listed_ones(plait):
    plait.succeed("export-weights", plait.write_model(export(weights(0))), "-o", "w.safetensors")
    np.testing.assert_equal(load(plait.folder / "w.safetensors"), weights(0))


def test_an_export_is_converted_to_the_names_of_a_compiled_file(plait, compiled):
    other = write(plait, export(weights(1), rename=str.upper))
    plait.succeed("export-weights", compiled, "--weights", other, "-o", "w.safetensors")
    np.testing.assert_equal(load(plait.folder / "w.safetensors"), weights(1))


def test_every_misfit_is_named(plait, compiled):
    given = weights(1, extra=np.ones(1), w1=np.ones((20, 24), "f"), b1=np.ones(20, "e"))
    del given["w2"], given["b2"]
    message = refusal(plait, compiled, given)
    assert "missing: 'b2', 'w2'" in message
    assert "not in the model: 'extra'" in message
    assert "'w1' must be f32[24, 20], not f32[20, 24]" in message
    assert "'b1' must be f32[20], not f16[20]" in message


def test_a_checkpoint_may_have_the_graphs_shapes(plait, compiled):
    outputs = plait.run(compiled, X, "--weights", write(plait, weights(1) | SHAPE))
    assert_close(outputs, expected(weights(1)))


@pytest.mark.parametrize("form", [dict, export])
@pytest.mark.parametrize("change", [{"gain": np.array(2, "f")}, {"shape": np.array([-1])}])
def test_a_change_to_what_is_built_in_is_refused(plait, compiled, form, change):
    [name] = change
    assert f"compiled again: '{name}'" in refusal(plait, compiled, form(weights(1, **change)))


def test_a_weight_that_decides_a_shape_is_built_in(plait):
    nodes = "n = Cast<to = 7>(sizes) y = Reshape(x, n)"
    model = plait.compile(export({"sizes": np.array([4, 12], "f")}, nodes))
    assert "again: 'sizes'" in refusal(plait, model, {"sizes": np.array([12, 4], "f")})


def test_another_export_is_matched_by_place_and_not_by_name(plait, compiled):
    swapped = {"scale": "shift", "shift": "b1", "b1": "scale"}
    other = export(weights(1), rename=lambda name: swapped.get(name, f"onnx::{name[::-1]}"))
    assert_close(plait.run(compiled, X, "--weights", write(plait, other)), expected(weights(1)))


@pytest.mark.parametrize(
    "edit", [("Mul", "Div"), ("Normalization", "Normalization<epsilon = 0.1>"), ("(c, ", "(b, ")]
)
def test_another_graph_is_refused(plait, compiled, edit):
    other = export(weights(1), LAYERS.replace(*edit))
    assert "its graph is not the one" in refusal(plait, compiled, other)


def merged(arrays):
    """As an exporter writes a model whose `shift` equals its `b1`."""
    return export(
        {k: a for k, a in arrays.items() if k != "shift"}, f"shift = Identity(b1) {LAYERS}"
    )


def test_an_export_that_merged_equal_weights_fills_both(plait, compiled):
    outputs = plait.run(compiled, X, "--weights", write(plait, merged(weights(1))))
    assert_close(outputs, expected(weights(1, shift=weights(1)["b1"])))


def test_weights_that_were_merged_cannot_part(plait):
    model = plait.compile(merged(weights(0)))
    assert "'shift' and 'b1' differ" in refusal(plait, model, export(weights(1)))


def test_weights_in_constant_nodes_and_branches_take_effect(plait):
    def source(value):
        row = f"float[2, 48] {{{', '.join([str(value)] * 96)}}}"
        named = row.replace("{", "t = {")
        return onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]>
            graph (bool c) => (float[2, 48] y) {{ y = If(c) <
                then_branch = a () => (float[2, 48] t) {{ t = Constant<value = {row}>() }},
                else_branch = b () => (float[2, 48] u) <{named}> {{ u = Neg(t) }}
            >}}""")

    model, other = plait.compile(source(1)), write(plait, source(3))
    for condition, value in [(True, 3), (False, -3)]:
        assert (plait.run(model, {"c": condition}, "--weights", other)["y"] == value).all()


def with_header(edit):
    def damage(data):
        end = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:end])
        edit(header)
        text = json.dumps(header).encode()
        return len(text).to_bytes(8, "little") + text + data[end:]

    return damage


DAMAGE = {
    "not a safetensors file": lambda data: b"version 1 of a pointer to a large file",
    "truncated within its header": lambda data: data[:50],
    "truncated: it has": lambda data: data[:-1],
    "damaged: it has": lambda data: data + b"\0",
    "header is not JSON": lambda data: data.replace(b":", b";", 1),
    "'w1': it has no dtype": with_header(lambda h: h.update(w1=[])),
    "type F8_E4M3 is not": with_header(lambda h: h["w1"].update(dtype="F8_E4M3")),
    "shape is not a list": with_header(lambda h: h["w1"].update(shape=[-24, -20])),
    "not a possible shape": with_header(lambda h: h["w1"].update(shape=[2**62, 4])),
    "do not span": with_header(lambda h: h["w1"].update(shape=[24, 21])),
    "does not start where": with_header(lambda h: h.update(scale=h["shift"])),
}


@pytest.mark.parametrize("complaint", DAMAGE)
def test_a_damaged_checkpoint_is_refused(plait, compiled, complaint):
    file = write(plait, weights(1))
    file.write_bytes(DAMAGE[complaint](file.read_bytes()))
    assert complaint in refusal(plait, compiled, file)


@pytest.mark.parametrize("note", ["", "x", "xx", "xxx"])
def test_a_checkpoint_may_have_metadata_and_any_alignment(plait, compiled, note):
    file = write(plait, weights(1))
    annotate = with_header(lambda header: header.update(__metadata__={"note": note}))
    file.write_bytes(annotate(file.read_bytes()))
    assert_close(plait.run(compiled, X, "--weights", file), expected(weights(1)))


def test_the_output_does_not_replace_the_weights(plait, compiled):
    file = write(plait, weights(1))
    assert "replace" in plait.fail("compile", "model.onnx", "--weights", file, "-o", file, status=2)


@pytest.mark.parametrize("name", ["resnet_basic", "efficientnet", "bert", "gpt2_prefill"])
def test_a_model_compiled_with_other_weights_is_restored(plait, name):
    folder = zoo.exported(name, SMALL_ZOO, SMALL_CACHE)
    blank = onnx.load(folder / "model.onnx")
    for tensor in blank.graph.initializer:
        if tensor.data_type == tensor.FLOAT and np.prod(tensor.dims) > 1:
            tensor.raw_data = bytes(len(tensor.raw_data))
    inputs = load_arrays(folder / "inputs.npz")
    outputs = plait.run(plait.compile(blank), inputs, "--weights", folder / "model.onnx")
    assert_relative_error(outputs, load_arrays(folder / "expected.npz"))


C_PROGRAMS = {
    "native": [BUILT / "tests/deploy/load-weights"],
    "aarch64": [QEMU, BUILT / "tests/deploy/load-weights-aarch64"],
}


@pytest.mark.parametrize("cpu", C_PROGRAMS)
def test_c_loads_code_with_a_checkpoint_or_with_tensors(plait, cpu):
    code = plait.compile(export(weights(0)), "--no-weights", "--cpu", cpu)
    halves = {name: np.full_like(array, 0.5) for name, array in weights(0).items()}
    for given, files in [(weights(1), [write(plait, weights(1))]), (halves, [])]:
        printed = subprocess.check_output([*C_PROGRAMS[cpu], code, *files]).split()
        ramp = np.arange(48, dtype="f").reshape(2, 24)
        assert_close({"y": np.array(printed, "f")}, expected(given, ramp))


@pytest.mark.parametrize("form", ["arrays", "checkpoint", "export"])
def test_python_loads_code_with_weights(plait, form):
    package.compile(plait.write_model(export(weights(0)))).save(plait.folder / "m", weights=False)
    new = weights(1)
    source = new if form == "arrays" else write(plait, export(new) if form == "export" else new)
    model = package.load(plait.folder / "m", weights=source)
    new["b1"][:] = 0  # The model has a copy.
    assert_close(dict(model(X)), expected(weights(1)))


def test_python_leaves_a_model_as_it_was_when_it_gives_other_weights(compiled):
    model = package.load(compiled)
    assert {w.name: w.shape for w in model.listed_weights} == SHAPES | {"gain": ()}
    assert_close(dict(model.with_weights(weights(1))(X)), expected(weights(1)))
    assert_close(dict(model(X)), expected(weights(0)))


def test_python_replaces_the_arrays_that_a_trace_captured(tmp_path):
    w = weights(0)["w1"]
    model = package.compile(package.trace(lambda x: x @ w, X["x"]))
    model.save_weights(tmp_path / "w.safetensors")
    doubled = {name: 2 * array for name, array in load(tmp_path / "w.safetensors").items()}
    np.testing.assert_allclose(model.with_weights(doubled)(X["x"])[0], 2 * X["x"] @ w, atol=1e-4)


def test_python_refuses_at_load_what_cannot_run(plait):
    with pytest.raises(package.Error, match="without its weights"):
        package.load(plait.compile(export(weights(0)), "--no-weights"))
    with pytest.raises(package.Error, match="aarch64"):
        package.load(plait.compile(export(weights(0)), "--cpu", "aarch64"))
