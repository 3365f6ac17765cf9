"""The PTX of the cases and models assembles, and has the instructions that speed depends on."""

import re

import numpy as np
import onnx
import pytest

from tests.gpu.ptx import assemble
from tests.models import cases
from tests.models.small_zoo import SMALL_CACHE, SMALL_ZOO
from tests.models.test_cases import MAKERS
from tests.models.test_zoo import FULL_ZOO
from tools.bench import zoo

ARCHITECTURES = pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
PRECISIONS = pytest.mark.parametrize("precision", ["f32", "f16"])
MATMUL = "(float[128, 256] a, float[256, 64] b) => (float[128, 64] c) { c = MatMul(a, b) }"


@ARCHITECTURES
@pytest.mark.parametrize("name", MAKERS)
def test_case_assembles(tmp_path, name, arch):
    assemble(cases.build(MAKERS[name])[0], tmp_path, arch=arch)


@ARCHITECTURES
@PRECISIONS
@pytest.mark.parametrize("name", SMALL_ZOO)
def test_small_model_assembles(tmp_path, name, arch, precision):
    model = zoo.exported(name, SMALL_ZOO, SMALL_CACHE) / "model.onnx"
    assemble(model, tmp_path, "--precision", precision, arch=arch)


@pytest.mark.full
@ARCHITECTURES
@PRECISIONS
@pytest.mark.parametrize("name", FULL_ZOO)
def test_full_model_assembles(tmp_path, name, arch, precision):
    assemble(zoo.exported(name) / "model.onnx", tmp_path, "--precision", precision, arch=arch)


@pytest.mark.parametrize("precision", ["f16", "bf16"])
def test_halves_are_copied_asynchronously_to_tensor_cores(tmp_path, precision):
    (ptx,) = assemble(MATMUL, tmp_path, "--precision", precision, "--io-precision", precision)
    assert f"mma.sync.aligned.m16n8k16.row.col.f32.{precision}.{precision}.f32" in ptx
    assert "cp.async.cg" in ptx and "ld.global" not in ptx


def test_f32_is_multiplied_exactly_from_vectors_in_shared_memory(tmp_path):
    (ptx,) = assemble(MATMUL, tmp_path)
    assert "fma.rn.f32" in ptx and "mma" not in ptx and "ld.shared.v4" in ptx


def test_a_map_accesses_global_memory_only_in_whole_vectors(tmp_path):
    model = "(float[512, 1024] x, float[1024] b) => (float[512, 1024] y) { y = Add(x, b) }"
    (ptx,) = assemble(model, tmp_path)
    accesses = set(re.findall(r"\b(?:ld|st)\.(?!param)\S+", ptx))
    assert accesses == {"ld.global.nc.v4.b32", "st.global.v4.b32"}


def test_a_norm_reads_its_row_once(tmp_path):
    model = """(float[64, 128] x, float[128] g) => (float[64, 128] y) {
        y = LayerNormalization(x, g) }"""
    (ptx,) = assemble(model, tmp_path)
    assert ptx.count("ld.global") == 2


def test_a_value_is_rounded_by_the_kernel_that_makes_it(tmp_path):
    model = """(float[64, 64] x, float[64, 64] w) => (float[64, 64] y) {
        a = MatMul(x, w)  b = MatMul(a, w)  y = Add(a, b) }"""
    last = assemble(model, tmp_path, "--precision", "f16")[-1]
    assert "mma" in last and "cvt.rn.f16" not in last


def test_a_row_times_weights_is_one_kernel_that_reads_vectors_of_halves(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        graph (float[1, 512] x) => (float[1, 600] y) { y = MatMul(x, w) }""")
    weights = np.random.default_rng(0).standard_normal((512, 600), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    (ptx,) = assemble(model, tmp_path, "--precision", "f16")
    assert set(re.findall(r"ld\.global\S+", ptx)) == {"ld.global.nc.v4.b32"}
    assert (tmp_path / "model.plait").stat().st_size < weights.nbytes
