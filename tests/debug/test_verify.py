import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest

import plait as pl
import plait.numpy as pnp
from tests.debug import haystack
from tests.harness import ROOT
from tests.models import cases
from tests.models.small_zoo import SMALL_CACHE, SMALL_ZOO
from tests.models.test_cases import MAKERS
from tools.bench import zoo

X = np.linspace(-3, 3, 12, dtype=np.float32).reshape(3, 4)
NEGATE = "(float[3,4] x) => (float[3,4] y) { y = Neg(x) }"


def hunt(tool, *arguments):
    result = tool.call("verify", *arguments)
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stdout


def count_ops(text):
    return len(re.findall(r"= plait\.", text))


@pytest.mark.parametrize(
    ("bug", "headline", "node"),
    [
        ("cse", r"The pass 'cse.1' changes the answer", "across"),
        ("fusion", r"The pass 'fuse' changes the answer", "flip"),
        ("kernel", r"The kernel 'k\d+_\w+' changes the answer[^A]*node 'floor'", "floor"),
        ("memory", r"The pass 'plan-memory' changes the answer", ""),
        ("pass-crash", r"The pass 'fussy' crashes.\n  no sines, please\n  Aborted", "wave"),
        ("emitter-crash", r"The kernel 'k\d+_\w+' crashes.\n  Segmentation fault", "wave"),
        ("malformed-builtin", r"The pass 'narrow' fails", "wave"),
    ],
)
def test_planted_bug_is_named_and_reduced_to_a_reproducer(buggy, model, bug, headline, node):
    tool = buggy(bug)
    report = hunt(tool, model)
    assert re.match(headline, report)
    assert int(re.search(r"of the (\d+) ops", report)[1]) > 200
    text = (tool.folder / "haystack.repro/model.mlir").read_text()
    assert 0 < count_ops(text) <= 10 and f'loc("{node}' in text

    model.unlink()
    replay = shlex.split(report.splitlines()[-1])[2:]
    again = hunt(tool, *replay)
    assert re.match(headline, again)
    buggy("").succeed("verify", *replay)


def test_bug_in_a_loop_is_reduced_to_ops_of_its_body(buggy):
    def step(total, item):
        for _ in range(6):
            item = pnp.tanh(item + total)
        return total + pnp.cumsum(item, 0) - pnp.cumsum(item, 1), ()

    tool = buggy("cse")
    items = np.ones((3, 4, 4), np.float32)
    function = pl.jit(lambda xs: pl.scan(step, xs[0], xs)[0], symbolic={0: {0: "n"}})
    (tool.folder / "loop.mlir").write_text(str(pl.trace(function, items)))
    assert "'cse.1'" in hunt(tool, "loop.mlir", "--dim", "n=3")
    assert count_ops((tool.folder / "loop.repro/model.mlir").read_text()) == 2


def test_walkthrough_in_the_docs_runs(tmp_path):
    """Each command prints the lines that follow it, where `...` stands for anything."""
    page = (ROOT / "docs/debugging.md").read_text()
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    haystack.write(tmp_path)
    tools = [ROOT / "bazel-bin" / folder for folder in ("tools", "tests/debug", "examples")]
    environment = os.environ | {"PATH": ":".join([*map(str, tools), os.environ["PATH"]])}
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
    assert len(steps) >= 6
    for command, shown in steps:
        printed = subprocess.run(
            ["bash", "-c", f"({command}) 2>&1"],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        ).stdout
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, printed, re.DOTALL), f"{command}\n{printed}"


@pytest.mark.parametrize("precision", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("name", SMALL_ZOO)
def test_small_model_is_right_at_any_precision(plait, name, precision):
    folder = zoo.exported(name, SMALL_ZOO, SMALL_CACHE)
    arrays = ["-i", folder / "inputs.npz", "--precision", precision, "--find-nan"]
    assert "matches" in plait.succeed("verify", folder / "model.onnx", *arrays)


@pytest.mark.parametrize("name", MAKERS)
def test_case_is_right_and_as_expected(plait, name):
    model, inputs, expected = cases.build(MAKERS[name])
    arguments = ["verify", plait.write_model(model), "-i", plait.write_arrays(inputs)]
    assert "matches" in plait.succeed(*arguments, "--precision", "bf16")
    assert "matches" in plait.succeed(
        *arguments, "--expected", plait.write_arrays(expected, "e.npz")
    )


@pytest.mark.full
@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2", "bert_base"])
def test_full_model_is_right(plait, name):
    folder = zoo.exported(name)
    assert "matches" in plait.succeed("verify", folder / "model.onnx", "-i", folder / "inputs.npz")


def test_either_device_is_verified(compiler):
    model = compiler.write_model(haystack.build(4))
    assert "matches" in compiler.succeed("verify", model, *compiler.backend.options)


def test_rounding_that_flips_a_comparison_is_no_fault():
    a, b = np.random.default_rng(0).normal(size=(2, 64, 300)).astype(np.float32)
    exact = (a.astype(np.float64) @ b.T).astype(np.float32)
    program = pl.trace(lambda a, b, c: a @ b.T < c, a, b, exact)
    verdict = pl.verify(program, {"a": a, "b": b, "c": exact})
    assert verdict and "unlike elements" in str(verdict)


def test_wrong_expected_values_are_not_blamed_on_the_compiler(plait):
    expected = plait.write_arrays({"y": np.where(X[1, 2] == X, 7, -X)}, "e.npz")
    arguments = [plait.write_model(NEGATE), "-i", plait.write_arrays({"x": X})]
    report = hunt(plait, *arguments, "--expected", expected)
    assert "element [1, 2]" in report and "The interpreter agrees" in report


def test_tolerance_replaces_the_estimate(plait, model):
    assert "(allowed: 1e-06)" in hunt(plait, model, "--precision", "f16", "--tolerance", "1e-6")


def test_bad_input_is_not_blamed_on_the_compiler(plait):
    model = "(float[5] x, int64[1] i) => (float[1] y) { [lookup] y = Gather(x, i) }"
    arrays = plait.write_arrays({"x": np.zeros(5, np.float32), "i": np.array([9])})
    assert "index 9 is out of range" in plait.fail("verify", plait.write_model(model), "-i", arrays)


def test_reproducer_does_not_replace_a_file_of_the_user(buggy, model):
    tool = buggy("cse")
    shutil.copy(model, tool.folder / "model.mlir")
    assert "would be lost" in hunt(tool, model, "-o", ".")
    assert (tool.folder / "model.mlir").read_bytes() == model.read_bytes()


def test_find_nan_names_what_overflows_at_lower_precision(plait):
    model = """(float[3,4] x, float[4,4] w) => (float[3,4] y) <float k = {1e5}> {
        [fine] a = Tanh(x)
        [amplify] b = Mul(a, k)
        [project] y = MatMul(b, w)
    }"""
    arguments = [plait.write_model(model), "--find-nan"]
    assert "No op yields" in plait.succeed("verify", *arguments)
    report = hunt(plait, *arguments, "--precision", "f16")
    assert report.startswith("The first NaN or infinity comes from node 'amplify'")


def test_find_nan_passes_over_a_mask_to_the_op_that_overflows(plait):
    model = """(float16[3,4] x, float16[3,4] mask) => (float16[3,4] y) {
        [masked] a = Add(x, mask)
        [grow] b = Exp(a)
        [cancel] y = Sub(b, b)
    }"""
    arrays = {"x": np.float16(5 * X), "mask": np.float16(np.where(X < 0, -np.inf, 0))}
    report = hunt(plait, plait.write_model(model), "-i", plait.write_arrays(arrays), "--find-nan")
    assert re.search(
        "comes from node 'grow'.*then node 'cancel': sub yields NaN", report, re.DOTALL
    )


def test_find_nan_names_a_line_of_python():
    def loss(x):
        return pnp.log(x).sum()

    verdict = pl.verify(pl.trace(loss, X), {"x": X}, find_nan=True)
    assert not verdict and verdict.place == f"{__file__}:{loss.__code__.co_firstlineno + 1}"


def test_python_verifies_gradients_with_symbolic_sizes():
    function = pl.jit(pl.grad(lambda x: pnp.tanh(x @ x.T).sum()), symbolic={0: {0: "n"}})
    program = pl.trace(function, X)
    name = pl.compile(program).inputs[0].name
    assert pl.verify(program, {name: X}, precision="f16")
