import json
import os
import re
import subprocess

import numpy as np
import pytest

import plait as pl
import plait.numpy as pnp
from tests.explain.test_explain import INPUTS, MLP
from tests.harness import BACKENDS, COMPILING_BACKENDS, ROOT, Tool

X = np.ones((8, 8), np.float32)


def looping(x, limit):
    _, x = pl.while_loop(
        lambda c: c[0] < limit, lambda c: (c[0] + 1, pnp.tanh(c[1] @ c[1])), (0, x)
    )
    return pl.cond(limit > 100, pnp.sin, pnp.cos, x)


@pytest.fixture(scope="module", params=COMPILING_BACKENDS)
def profiled(request, tmp_path_factory):
    """The JSON and the trace of a compiled file's profile."""
    tool = Tool(BACKENDS[request.param], tmp_path_factory.mktemp("profile"))
    files = (tool.compile(MLP), "-i", tool.write_arrays(INPUTS), "--trace", "trace.json")
    printed = tool.succeed("bench", *files, "--profile", "--json", "--runs", 3)
    return json.loads(printed), json.loads((tool.folder / "trace.json").read_text())


def test_identical_kernels_are_summed(profiled):
    (kernel,) = profiled[0]["profile"]["kernels"]
    assert (kernel["calls"], kernel["flops"]) == (2, 2 * 5 * (2 * 64 * 64 + 64))
    assert [step["sources"] for step in kernel["steps"]] == [
        ["first", "relu1"],
        ["second", "relu2"],
    ]
    assert kernel["ms"] == pytest.approx(sum(step["ms"] for step in kernel["steps"]))


def test_the_share_is_the_least_time_over_the_real_one(profiled):
    profile = profiled[0]["profile"]
    (kernel,) = profile["kernels"]
    of_peak = kernel["gflops"] / profile["roofline"]["gflops"]["f32"]
    assert kernel["gflops"] == pytest.approx(kernel["flops"] / kernel["ms"] / 1e6)
    assert kernel["roofline_share"] >= of_peak * (1 - 1e-9) > 0
    assert (kernel["roofline_share"] == pytest.approx(of_peak)) == (kernel["bound"] == "compute")


def test_the_trace_has_each_call_in_order(profiled):
    first, second = profiled[1]["traceEvents"]
    assert (first["args"]["sources"][0], second["args"]["sources"][0]) == ("first", "second")
    assert 0 <= first["ts"] < first["ts"] + first["dur"] <= second["ts"] + 1e-3


def test_a_trace_may_not_replace_the_model(plait):
    compiled = plait.compile(MLP)
    assert "replace the model" in plait.fail("bench", compiled, "--trace", compiled, status=2)


def test_loops_count_each_step_and_branches_only_if_taken():
    profile = pl.profile(looping, X, 5)
    calls = {kernel["name"].split("_")[1]: kernel["calls"] for kernel in profile.data["kernels"]}
    assert (calls["matmul"], calls["cos"], calls.get("sin")) == (5, 1, None)


def test_a_functions_kernels_name_its_lines():
    line = f"test_profile.py:{looping.__code__.co_firstlineno + 1}"
    assert line in str(pl.explain(looping, X, 5))


def test_a_failing_run_is_reported():
    with pytest.raises(pl.Error, match="out of range"):
        pl.profile(lambda x, i: x[i], X, np.array([9]))


@pytest.mark.parametrize("variable", ["PLAIT_CODE_DIR", "PERF_BUILDID_DIR"])
def test_profilers_get_a_file_with_the_kernels_names(plait, variable):
    folder = plait.folder / "code"
    arguments = ("run", plait.compile(MLP), "-i", plait.write_arrays(INPUTS))
    assert plait.call(*arguments, env=os.environ | {variable: str(folder)}).returncode == 0
    (library,) = folder.rglob("*.so")
    nm = os.environ["PLAIT_TOOLCHAIN"] + "/bin/llvm-nm"
    assert "k0_matmul" in subprocess.check_output([nm, library], text=True)


def test_ptx_entries_have_the_kernels_names(plait):
    options = ("--target", "cuda", "--dump-ir", "dump", "--json")
    name = json.loads(plait.succeed("explain", plait.write_model(MLP), *options))["steps"][0][
        "name"
    ]
    assert f".entry {name}(" in (plait.folder / f"dump/{name}.ptx").read_text()


def test_the_manuals_examples_run(plait, monkeypatch):
    page = (ROOT / "docs/profiling.md").read_text()
    (plait.folder / "examples").symlink_to(ROOT / "examples")
    for command in re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines():
        quick = ("--runs", 3) if "bench" in command else ()
        plait.succeed(*command.split()[1:], *quick)
    monkeypatch.chdir(plait.folder)
    written = [plait.folder / "trace.json", plait.folder / "report.html"]
    for file in written:
        file.unlink()
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert all(file.stat().st_size > 0 for file in written)
