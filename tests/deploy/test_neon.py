"""Models that are compiled for AArch64, and run there under qemu-user."""

import re

import numpy as np
import pytest

from tests.deploy.deployed import AARCH64, run
from tests.harness import assert_close, assert_relative_error, load_arrays
from tests.models import cases
from tests.models.small_zoo import SMALL_CACHE, SMALL_ZOO
from tests.models.test_cases import MAKERS, tolerances_for
from tools.bench import zoo


@pytest.mark.parametrize("name", SMALL_ZOO)
def test_small_model_matches_pytorch(plait, name):
    folder = zoo.exported(name, SMALL_ZOO, SMALL_CACHE)
    model = plait.compile(folder / "model.onnx", "--cpu", "aarch64")
    outputs = run(AARCH64, model, load_arrays(folder / "inputs.npz"))
    assert_relative_error(outputs, load_arrays(folder / "expected.npz"))


@pytest.mark.parametrize("name", MAKERS)
def test_case_gives_the_agreed_outputs(plait, name):
    source, inputs, expected = cases.build(MAKERS[name])
    outputs = run(AARCH64, plait.compile(source, "--cpu", "aarch64"), inputs)
    assert_close(outputs, expected, *tolerances_for(expected))


@pytest.mark.parametrize("name", ["resnet_basic", "bert"])
def test_weights_prepared_on_aarch64_give_the_bits_of_those_prepared_here(plait, name):
    folder = zoo.exported(name, SMALL_ZOO, SMALL_CACHE)
    source, inputs = folder / "model.onnx", load_arrays(folder / "inputs.npz")
    expected = run(AARCH64, plait.compile(source, "--cpu", "aarch64"), inputs)
    plait.succeed("export-weights", source, "-o", "w.safetensors")
    code = plait.compile(source, "--cpu", "aarch64", "--no-weights")
    np.testing.assert_equal(run(AARCH64, code, inputs, plait.folder / "w.safetensors"), expected)


@pytest.mark.parametrize("depth", [16, 256])  # Near rows tempt LLVM to load them in pairs.
def test_a_matmul_multiplies_by_lanes_and_keeps_its_sums_in_registers(plait, depth):
    operands = f"(float[96, {depth}] a, float[{depth}, 256] b)"
    product = operands + " => (float[96, 256] c) { c = MatMul(a, b) }"
    plait.compile(product, "--cpu", "aarch64", "--dump-ir", "ir")
    assembly = "".join(path.read_text() for path in plait.folder.glob("ir/**/*matmul*.s"))
    inner = max(re.split(r"^\.LBB.*", assembly, flags=re.M), key=lambda block: block.count("fmla"))
    inner = inner[: inner.rindex("fmla")]
    assert len(re.findall(r"fmla\tv\d+\.4s, v\d+\.4s, v\d+\.s\[\d\]", inner)) >= 20
    assert not re.search(r"(ld|st)[rp]\t[qds]\d+.*\[sp", inner)
