"""ONNX's cases for single ops where test_backend.py does not take them: to the interpreter, to the
GPU, and to symbolic sizes. Each must match or be refused; none may be wrong."""

import copy
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

from tests.frontend.onnx_suite import DISPUTED, RANDOM
from tests.harness import BACKENDS, Tool, assert_close, load_arrays

pytestmark = pytest.mark.full

# The cases round after each step, so halves may differ by two units in the last place.
HALF_TOLERANCES = {"float16": 2**-9, "bfloat16": 2**-6}


@dataclass(frozen=True)
class Outcome:
    verdict: str  # "matches", "refused" or "wrong"
    detail: str = ""


def by_name(ports, values):
    return {
        port.name: onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else np.array(v)
        for port, v in zip(ports, values, strict=True)
    }


def fits_in_files(case):
    """Its ports are tensors of the types up to bfloat16, and its results are not in doubt."""
    graph = case.model.graph
    codes = [port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)]
    is_plain = all(0 < code <= onnx.TensorProto.BFLOAT16 for code in codes)
    return is_plain and not RANDOM.fullmatch(case.name) and case.name not in DISPUTED


def with_unknown_sizes(case):
    """Every size of a floating-point input but 1, which may broadcast, becomes a symbol."""
    model = copy.deepcopy(case.model)
    for port in model.graph.input:
        tensor = port.type.tensor_type
        if tensor.elem_type == onnx.TensorProto.FLOAT:
            for size in tensor.shape.dim:
                if size.dim_value != 1:
                    size.Clear()
    return replace(case, model=model)


@pytest.fixture(scope="session")
def suites():
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases() if fits_in_files(case)]
    ops = [case for case in cases if "_expanded" not in case.name]
    return {"ops": ops, "symbolic": [with_unknown_sizes(case) for case in ops]}


def compare(outputs, expected, case):
    assert outputs.keys() == expected.keys()
    for name, want in expected.items():
        got = outputs[name]
        assert got.dtype == want.dtype, name
        if half := HALF_TOLERANCES.get(want.dtype.name):
            got, want = got.astype(np.float32), want.astype(np.float32)
        assert_close({name: got}, {name: want}, half or case.rtol, half or max(case.atol, 1e-6))


def judge(tool, case):
    tool = replace(tool, folder=tool.folder / case.name)
    tool.folder.mkdir(exist_ok=True)
    model, graph = tool.write_model(case.model), case.model.graph
    for inputs, expected in case.data_sets:
        arrays = tool.write_arrays(by_name(graph.input, inputs))
        result = tool.call("run", model, "-i", arrays, "-o", "outputs.npz", *tool.backend.options)
        if result.returncode:
            return Outcome("refused" if result.returncode == 1 else "wrong", result.stderr)
        try:
            compare(load_arrays(tool.folder / "outputs.npz"), by_name(graph.output, expected), case)
        except AssertionError as error:
            return Outcome("wrong", str(error))
    return Outcome("matches")


@pytest.mark.parametrize(
    ("backend", "suite"), [("reference", "ops"), ("gpu", "ops"), ("cpu", "symbolic")]
)
def test_no_case_is_wrong_and_most_match(tmp_path, suites, backend, suite):
    tool, cases = Tool(BACKENDS[backend], tmp_path), suites[suite]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda case: judge(tool, case), cases))
    wrong = {c.name: o.detail for c, o in zip(cases, outcomes, strict=True) if o.verdict == "wrong"}
    assert wrong == {}
    assert sum(outcome.verdict == "matches" for outcome in outcomes) >= 0.92 * len(cases)
