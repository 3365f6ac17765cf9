"""`--cpu`: code for other machines, and the choice among several at load."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.deploy.deployed import AARCH64, HERE, call, run
from tests.harness import assert_close

HAS_AVX512 = "avx512vl" in Path("/proc/cpuinfo").read_text()
RANDOM = np.random.default_rng(0)
TABLE, W = RANDOM.standard_normal((4096, 64), "f"), RANDOM.standard_normal((64, 96), "f")
INPUTS = {"i": np.array([7, 4000, 31])}
EXPECTED = {"y": TABLE[INPUTS["i"]] @ W}


def lookup():
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]>'
        "graph (int64[3] i) => (float[3, 96] y) { rows = Gather(table, i) y = MatMul(rows, w) }"
    )
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, (TABLE, W), ("table", "w")))
    return model


@pytest.mark.parametrize("cpu", ["x86-64-v3", "x86-64-v4", "aarch64", "x86-64-v3, x86-64-v4"])
def test_any_file_can_be_inspected(plait, cpu):
    report = plait.succeed("inspect", plait.compile(lookup(), "--cpu", cpu.replace(" ", "")))
    assert f"cpu, {cpu}\n" in report
    assert "an arena of" in report


def test_a_list_runs_the_fastest_code_that_the_machine_has(plait):
    model = plait.compile(lookup(), "--cpu", "x86-64-v4,aarch64,x86-64-v3")
    for machine, cpu in [(HERE, "x86-64-v4" if HAS_AVX512 else "x86-64-v3"), (AARCH64, "aarch64")]:
        assert call(machine, model, INPUTS).stdout == f"{cpu}\n"
        assert_close(run(machine, model, INPUTS), EXPECTED)


def test_a_list_stores_once_the_weights_that_are_not_packed(plait):
    model = plait.compile(lookup(), "--cpu", "x86-64-v3,x86-64-v4")
    assert TABLE.nbytes < model.stat().st_size < 1.2 * TABLE.nbytes


def test_the_order_of_a_list_does_not_change_the_file(plait):
    first = plait.compile(lookup(), "--cpu", "x86-64-v3,x86-64-v4").read_bytes()
    assert plait.compile(lookup(), "--cpu", "x86-64-v4,x86-64-v3").read_bytes() == first


def test_code_for_another_architecture_is_refused_on_either(plait):
    arm = plait.compile(lookup(), "--cpu", "aarch64")
    message = plait.fail("run", arm, "-i", plait.write_arrays(INPUTS))
    assert "compiled for aarch64, and this processor lacks the AArch64 instruction set" in message
    x86 = plait.compile(lookup(), "--cpu", "x86-64-v3")
    assert "lacks the x86-64 instruction set" in call(AARCH64, x86, INPUTS).stderr


@pytest.mark.skipif(HAS_AVX512, reason="this processor has AVX-512")
def test_missing_instructions_are_named(plait):
    model = plait.compile(lookup(), "--cpu", "x86-64-v4")
    assert "lacks avx512f, avx512bw" in plait.fail("run", model, "-i", plait.write_arrays(INPUTS))


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs the system's qemu-user")
@pytest.mark.parametrize(
    ("processor", "outcome"),
    [
        ("Haswell", "x86-64-v3\n"),
        ("Haswell,-fma", "lacks fma\n"),
        ("SandyBridge", "lacks avx2, bmi, bmi2, f16c, fma, lzcnt, movbe\n"),
    ],
)
def test_an_older_processor_runs_what_it_can_or_says_what_it_lacks(plait, processor, outcome):
    model = plait.compile(lookup(), "--cpu", "x86-64-v3,x86-64-v4")
    result = call(["qemu-x86_64", "-cpu", processor, *HERE], model, INPUTS)
    assert (result.stdout or result.stderr).endswith(outcome)


@pytest.mark.parametrize("cpu", ["", "avx2", "x86-64-v2", "x86-64-v3,", "native,aarch64"])
def test_an_unknown_cpu_is_bad_usage(plait, cpu):
    assert "x86-64-v3" in plait.fail("compile", plait.write_model(lookup()), "--cpu", cpu, status=2)
