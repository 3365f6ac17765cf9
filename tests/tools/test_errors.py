"""Bad input gets a message that names the cause, status 1, and no output file."""

import resource

import numpy as np
import onnx
import pytest

ADD = "(float[n,3] x, float[n,3] y) => (float[n,3] z) { z = Add(x, y) }"
X = np.ones((2, 3), np.float32)


def failed_run(tool, model, inputs, *options, **popen):
    path, arrays = tool.write_model(model), tool.write_arrays(inputs)
    options = (*tool.backend.options, *options) if path.suffix != ".plait" else options
    return tool.fail("run", path, "--input", arrays, "--output", "out.npz", *options, **popen)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": X, "why": X}, "the model has no input 'why'; it has 'x', 'y'"),
        ({"x": X}, "input 'y' is missing; it must be f32[n, 3]"),
        ({"x": X, "y": X.astype(np.float64)}, "input 'y' must be f32[n, 3], not f64[2, 3]"),
        ({"x": X, "y": X.T}, "input 'y' must be f32[n, 3], not f32[3, 2]"),
        ({"x": X, "y": X[0]}, "input 'y' must be f32[n, 3], not f32[3]"),
        ({"x": X, "y": X[:1]}, "'n' is 2 on axis 0 of input 'x', but 1 on axis 0 of input 'y'"),
    ],
    ids=["name", "missing", "type", "size", "rank", "symbol"],
)
def test_wrong_input(tool, inputs, message):
    assert message in failed_run(tool, ADD, inputs)


@pytest.mark.parametrize("index", [5, -6, 2**40])
def test_index_out_of_range(tool, index):
    model = "(float[5] x, int64[2] i) => (float[2] y) { [lookup] y = Gather(x, i) }"
    message = failed_run(tool, model, {"x": np.zeros(5, np.float32), "i": np.array([0, index])})
    assert f"node 'lookup': index {index} is out of range for an axis of size 5" in message


def test_unsupported_ops_are_all_listed_with_their_nodes(plait):
    model = """(float[2] x) => (float[2] z) {
        [first] y = Frobnicate(x)
        [fine] r = Relu(y)
        [second] z = Twiddle(r)
    }"""
    message = plait.fail("compile", plait.write_model(model))
    assert all(word in message for word in ["Frobnicate", "first", "Twiddle", "second"])
    assert "fine" not in message


def test_missing_weights_file(plait):
    model = onnx.load(plait.write_model("(float[300] x) => (float[300] y) { y = Add(x, w) }"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(300, np.float32), "w"))
    onnx.save(model, plait.folder / "model.onnx", save_as_external_data=True, location="w.bin")
    (plait.folder / "w.bin").unlink()
    assert "w.bin" in plait.fail("compile", "model.onnx")


@pytest.mark.parametrize("name", ["m.onnx", "m.onnxtxt", "m.mlir", "m.plait"])
@pytest.mark.parametrize(
    "contents", [None, b"", b"GIF89a\x00\xff" * 9], ids=["missing", "empty", "foreign"]
)
def test_file_that_is_no_model(plait, name, contents):
    if contents is not None:
        (plait.folder / name).write_bytes(contents)
    assert name in plait.fail("run", name, "--output", "out.npz")


def test_truncated_onnx_file(plait):
    path = plait.write_model(ADD)
    path.write_bytes(path.read_bytes()[:40])
    assert "model.onnx" in plait.fail("compile", path)


def test_truncated_compiled_file(plait):
    path = plait.compile(ADD)
    path.write_bytes(path.read_bytes()[:-1])
    assert "model.plait: the file is truncated" in failed_run(plait, path, {"x": X, "y": X})


def test_size_outside_its_range(tool):
    message = failed_run(tool, ADD, {"x": X, "y": X}, "--dim", "n=3..8")
    assert "the size 'n' must be from 3 to 8" in message


@pytest.mark.parametrize(
    "option", ["--dim=typo=1", "--dim=typo=1..2", "--shape=typo=2x3", "--outputs=z,typo"]
)
def test_unknown_name_in_an_option(plait, option):
    assert "'typo'" in plait.fail("compile", plait.write_model(ADD), option)


def test_output_folder_that_does_not_exist(plait):
    message = plait.fail("compile", plait.write_model(ADD), "-o", "nowhere/m.plait")
    assert "cannot write nowhere/m.plait: No such file or directory" in message


def test_write_that_fails_halfway_keeps_the_old_file(plait):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    (plait.folder / "out.npz").write_text("old")
    x = np.ones((1000, 3), np.float32)
    message = failed_run(plait, ADD, {"x": x, "y": x}, "--reference", preexec_fn=limit_file_size)
    assert "cannot write out.npz" in message
    assert (plait.folder / "out.npz").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "a command is required"),
        ("frobnicate", "frobnicate"),
        ("compile", "MODEL"),
        ("compile m.onnx --fast", "--fast"),
        ("compile m.onnx --target tpu", "'tpu' is not one of cpu|cuda"),
        ("compile m.onnx --dim n", "--dim"),
        ("compile m.onnx --dim n=-1", "n=-1"),
        ("compile m.onnx --dim n=5..2", "n=5..2"),
        ("compile m.onnx --dim n=1 --dim n=2", "'n' is given twice"),
        ("compile m.onnx --shape x=1xx3", "x=1xx3"),
        ("compile m.onnx --arch sm_90", "--arch needs --target cuda"),
        ("run m.onnx --input x.npy", "NAME=FILE.npy"),
        ("run m.onnx --threads 0", "--threads"),
        ("run m.onnx --reference --precision f16", "--reference"),
        ("run m.plait --dim n=1", "--dim needs a model's source"),
        ("run m.plait --reference", "--reference needs a model's source"),
        ("bench m.plait --runs 3 --seconds 1", "--runs"),
    ],
)
def test_bad_usage_has_status_2(plait, arguments, cause):
    assert cause in plait.fail(*arguments.split(), status=2)


def test_output_may_not_replace_the_model(plait):
    path = plait.write_model(ADD)
    assert "would replace the model" in plait.fail("compile", path, "-o", "model.onnx", status=2)
