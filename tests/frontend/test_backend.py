"""`plait.onnx_backend` under ONNX's test runner. Each case passes or is refused; none is wrong."""

import numpy as np
import onnx
import pytest

import plait
from plait import onnx_backend
from tests.frontend import onnx_suite
from tests.frontend.peer import run_onnxruntime


@pytest.fixture(scope="module")
def results():
    assert onnx_suite.OLD_DATA.exists(), "`./dev test` fetches these cases"
    return {kind: onnx_suite.run(onnx_suite.cases_of(kind)) for kind in onnx_suite.KINDS}


@pytest.fixture(scope="module")
def node_cases():
    return {case.name: case for case in onnx_suite.cases_of("node")}


def having(outcomes, *verdicts):
    return {name: o.detail for name, o in outcomes.items() if o.verdict in verdicts}


@pytest.mark.parametrize("kind", onnx_suite.KINDS)
def test_no_case_is_wrong(results, kind):
    assert having(results[kind], "wrong") == {}


def test_at_least_92_percent_of_the_node_cases_pass(results):
    assert len(having(results["node"], "passes")) >= 0.92 * len(results["node"])


@pytest.mark.parametrize("kind", onnx_suite.KINDS[1:])
def test_only_models_with_strings_are_refused(results, kind):
    assert all("STRING" in reason for reason in having(results[kind], "refused").values())


def test_the_table_of_support_is_current(results):
    assert onnx_suite.TABLE.read_text() == onnx_suite.table_for(results)


@pytest.mark.parametrize("name", onnx_suite.DISPUTED)
def test_a_disputed_case_matches_onnxruntime(node_cases, name):
    case = node_cases[name]
    names = [port.name for port in case.model.graph.input]
    feed = dict(zip(names, case.data_sets[0][0], strict=True))
    [got] = onnx_backend.run_model(case.model, feed)
    [expected] = run_onnxruntime(case.model, feed).values()
    np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-4, strict=True)


def test_a_node_runs_alone():
    node = onnx.helper.make_node("Clip", ["x", "", "top"], ["y"])
    outputs = onnx_backend.run_node(node, [np.float32([1, 5]), np.float32(2)])
    np.testing.assert_array_equal(outputs["y"], np.float32([1, 2]), strict=True)


def test_an_unknown_device_is_refused():
    with pytest.raises(plait.Error, match="TPU is not available"):
        onnx_backend.prepare(onnx.ModelProto(), "TPU")
