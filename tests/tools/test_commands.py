import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest

from tests.harness import ROOT, assert_close

SCALE = """(float[n,3] x) => (float[n,3] y) <float[3] w = {1, 2, 3}> {
    scaled = Mul(x, w)
    y = Neg(scaled)
}"""
TEXT = """
func.func @main(%x: !plait.tensor<[n, 3], f32> {plait.name = "x"})
    -> (!plait.tensor<[n, 3], f32>, !plait.tensor<[3*n], f32>) {
  %0 = plait.neg %x : !plait.tensor<[n, 3], f32>
  %1 = plait.reshape %x <[3*n]> : (!plait.tensor<[n, 3], f32>) -> !plait.tensor<[3*n], f32>
  return %0, %1 : !plait.tensor<[n, 3], f32>, !plait.tensor<[3*n], f32>
}"""
REDUCE = "(float[2,3] x, int64[1] axes) => (float[a] y) { y = ReduceSum<keepdims=0>(x, axes) }"
X = np.arange(6, dtype=np.float32).reshape(2, 3)
Y = -X * np.float32([1, 2, 3])


def write_text_model(tool):
    (tool.folder / "model.mlir").write_text(TEXT)
    return tool.folder / "model.mlir"


def test_example_gives_its_expected_values(tool):
    examples = ROOT / "examples"
    arrays = ("--input", examples / "inputs.npz", "--expect", examples / "expected.npz")
    printed = tool.succeed("run", examples / "classifier.onnxtxt", *arrays, *tool.backend.options)
    assert "probabilities: f32[4, 3] matches" in printed


@pytest.mark.parametrize("command", [[], ["compile"], ["run"], ["bench"], ["inspect"]], ids=str)
def test_help_shows_examples(plait, command):
    assert "Examples:\n  plait " in plait.succeed(*command, "--help")


def test_compiled_file_runs_at_any_size_without_its_source(compiler):
    compiled = compiler.compile(SCALE)
    (compiler.folder / "model.onnx").unlink()
    for rows in (0, 1, 2):
        assert_close(compiler.run(compiled, {"x": X[:rows]}), {"y": Y[:rows]})


def test_compile_writes_beside_the_model_and_reports_what_inspect_does(plait):
    report = plait.succeed(
        "compile", plait.write_model(SCALE), "--dim", "n=2", "--cpu", "x86-64-v3"
    )
    assert plait.succeed("inspect", plait.folder / "model.plait") == report
    for line in ["input +x: f32.2, 3.", "target +cpu, x86-64-v3", "kernels +1 ", "an arena of"]:
        assert re.search(line, report)


def test_run_without_an_output_prints_a_summary(plait):
    inputs = plait.write_arrays({"x": np.tile(X, (2, 1))})
    printed = plait.succeed("run", plait.write_model(SCALE), "--input", inputs, "--reference")
    assert printed == (
        "y: f32[4, 3] [-0, -2, -6, -3, -8, -15, -0, -2, ...], min -15, mean -5.66667, max -0\n"
    )


@pytest.mark.parametrize(
    ("expected", "cause"),
    [
        ({"y": Y * np.float32(1.001)}, "relative L2 error of 0.001"),
        ({"y": np.where(X == 4, np.nan, Y)}, "element 4 of output 'y' is -8, but nan"),
        ({"y": Y.T}, "is f32[2, 3], but f32[3, 2] was expected"),
        ({"y": Y, "z": Y}, "'z' is not an output"),
        ({}, "no expected array for output 'y'"),
    ],
    ids=["values", "nan", "shape", "extra", "missing"],
)
def test_expect_fails_on_a_mismatch(plait, expected, cause):
    arrays = ["-i", plait.write_arrays({"x": X}), "--expect", plait.write_arrays(expected, "e.npz")]
    assert cause in plait.fail("run", plait.write_model(SCALE), "--reference", *arrays)


def test_outputs_option_returns_an_intermediate(tool):
    assert_close(tool.run(SCALE, {"x": X}, "--outputs", "scaled"), {"scaled": -Y})


def test_io_precision_retypes_the_signature(tool):
    outputs = tool.run(SCALE, {"x": X.astype(np.float16)}, "--io-precision", "f16")
    assert_close(outputs, {"y": Y.astype(np.float16)})


@pytest.mark.parametrize("option", ["--dim=n=2", "--dim=n=1..2", "--shape=x=2x3"])
def test_ir_text_is_specialized(tool, option):
    path = write_text_model(tool)
    assert_close(tool.run(path, {"x": X}, option, "--outputs=output1"), {"output1": X.ravel()})
    taller = tool.write_arrays({"x": np.zeros((3, 3), np.float32)})
    assert "must be" in tool.fail("run", path, "--input", taller, option, *tool.backend.options)


def test_run_specializes_on_an_input_that_decides_an_axis(tool):
    assert_close(tool.run(REDUCE, {"x": X, "axes": np.array([1])}), {"y": X.sum(1)})


def test_compile_asks_for_an_input_that_decides_an_axis(plait):
    assert "--const axes=" in plait.fail("compile", plait.write_model(REDUCE))
    np.save(plait.folder / "axes.npy", [0])
    compiled = plait.compile(REDUCE, "--const", "axes=axes.npy")
    assert_close(plait.run(compiled, {"x": X}), {"y": X.sum(0)})


def test_dump_has_ir_that_parses_after_each_pass_and_then_code(plait):
    plait.compile(SCALE, "--dump-ir", "a/dump")
    dump = plait.folder / "a/dump"
    texts = sorted(dump.glob("*.mlir"))
    assert texts[0].name == "00-import.mlir" and "plait.kernel" in texts[-1].read_text()
    for text in texts:
        subprocess.run([ROOT / "bazel-bin/tools/plait-opt", text], check=True, capture_output=True)
    assert {".ll", ".s"} <= {file.suffix for file in dump.iterdir()}


def test_bench_makes_its_own_inputs_and_prints_json(plait):
    options = ["--dim", "n=4", "--json", "--runs", 7, "--threads", 2]
    result = json.loads(plait.succeed("bench", plait.write_model(SCALE), *options))
    assert (result["runs"], result["threads"]) == (7, 2)
    assert result["min_ms"] <= result["median_ms"] <= result["p90_ms"]


def test_bench_does_not_guess_a_size(plait):
    assert "the size 'n' varies" in plait.fail("bench", plait.write_model(SCALE))


def test_progress_shows_only_on_a_terminal(plait):
    path = plait.write_model(SCALE)
    assert plait.call("compile", path).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([plait.backend.binary, "compile", path], stderr=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"Compiling: import" in shown.read(4096)
