"""`plait.InferenceSession` beside ONNX Runtime's."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import plait

X = np.arange(6, dtype=np.float32).reshape(2, 3)
FEED = {"x": X, "k": np.array([1, 0], np.int64)}
TWO_OUTPUTS = """(float[batch, 3] x, int64[?] k) => (float[batch, 3] sum, float[?, 3] rows)
    <float[3] w = {1, 2, 3}> { sum = Add(x, w) rows = Gather(x, k) }"""


def parse(graph):
    return onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 21], producer_name: "maker", domain: "org.example",
            model_version: 7, doc_string: "Naïve", metadata_props: ["labels": "a,b"]> net """
        + graph
    )


def both(model):
    contents = (parse(model) if isinstance(model, str) else model).SerializeToString()
    return plait.InferenceSession(contents), onnxruntime.InferenceSession(contents)


def assert_same_results(sessions, names, feed):
    ours, theirs = (session.run(names, feed) for session in sessions)
    assert type(ours) is list
    for mine, wanted in zip(ours, theirs, strict=True):
        assert_allclose(mine, wanted, 1e-6, strict=True)


def describe(ports):
    return [(port.name, port.type, port.shape) for port in ports]


@pytest.fixture(scope="module")
def sessions():
    return both(TWO_OUTPUTS)


@pytest.mark.parametrize("names", [None, [], ["rows"], ("rows", "sum")])
def test_it_gives_the_outputs_that_are_named(sessions, names):
    assert_same_results(sessions, names, FEED)


def test_lists_take_the_declared_types(sessions):
    assert_same_results(sessions, None, {"x": [[1, 2, 3]], "k": [0]})


@pytest.mark.parametrize("getter", ["get_inputs", "get_outputs", "get_overridable_initializers"])
def test_it_describes_the_ports(sessions, getter):
    ours, theirs = (describe(getattr(session, getter)()) for session in sessions)
    assert ours == theirs


def test_it_describes_the_model(sessions):
    ours, theirs = (session.get_modelmeta() for session in sessions)
    assert vars(ours) == {name: getattr(theirs, name) for name in dir(theirs) if name[0] != "_"}


@pytest.mark.parametrize(
    ("names", "feed", "cause"),
    [
        (None, {"x": X}, r"\['k'\] are missing"),
        (None, FEED | {"z": X}, "no input 'z'"),
        (["z"], FEED, "no output 'z'"),
        (None, FEED | {"x": X.astype(np.float64)}, "f64"),
        (None, FEED | {"x": X.T}, "'x'"),
    ],
)
def test_both_refuse_a_bad_call(sessions, names, feed, cause):
    with pytest.raises(plait.Error, match=cause):
        sessions[0].run(names, feed)
    with pytest.raises(Exception, match=r"INVALID_ARGUMENT|missing"):
        sessions[1].run(names, feed)


@pytest.mark.parametrize("library", [plait, onnxruntime])
def test_a_program_for_onnx_runtime_runs_with_either_ones_options(library, tmp_path):
    onnx.save(parse(TWO_OUTPUTS), tmp_path / "model.onnx")
    options = library.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = library.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = library.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [("CoreMLExecutionProvider", {}), "CPUExecutionProvider"]
    with pytest.warns(match="CoreMLExecutionProvider is not available"):
        session = plait.InferenceSession(tmp_path / "model.onnx", options, providers=providers)
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert_allclose(session.run(["rows"], FEED, library.RunOptions())[0], X[::-1])


def test_an_input_that_decides_an_axis_is_compiled_for():
    pair = both("(float[2, 3] x, int64[1] axes) => (float[?, ?] y) { y = ReduceSum(x, axes) }")
    for axis in (0, 1, 0):
        assert_same_results(pair, None, {"x": X, "axes": np.array([axis])})


def test_an_input_of_unknown_rank_is_compiled_for_after_the_file_is_gone(tmp_path):
    onnx.save(parse("(float[] x) => (float[] y) { y = Neg(x) }"), tmp_path / "model.onnx")
    pair = [library.InferenceSession(tmp_path / "model.onnx") for library in (plait, onnxruntime)]
    (tmp_path / "model.onnx").unlink()
    for x in (X, X[0]):
        assert_same_results(pair, None, {"x": x})


def test_a_default_can_be_overridden():
    pair = both("(float[2, 3] x, float[3] w = {1, 2, 3}) => (float[2, 3] y) { y = Mul(x, w) }")
    ours, theirs = (describe(each.get_overridable_initializers()) for each in pair)
    assert ours == theirs
    for feed in ({"x": X}, {"x": X, "w": X[1]}, {"x": X}):
        assert_same_results(pair, None, feed)


def test_an_unsupported_op_is_refused_at_once():
    model = parse("(float[n] x) => (float[n] y) { y = Frobnicate(x) }")
    with pytest.raises(plait.Error, match="Frobnicate"):
        plait.InferenceSession(model.SerializeToString())


def test_bytes_cannot_name_files_to_read(tmp_path, monkeypatch):
    model = parse(TWO_OUTPUTS)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(X[0], "w"))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    monkeypatch.chdir(tmp_path)
    assert_allclose(plait.InferenceSession("model.onnx").run(["sum"], FEED)[0], X + X[0])
    with pytest.raises(plait.Error, match="in memory has no folder"):
        plait.InferenceSession((tmp_path / "model.onnx").read_bytes())


def test_it_pickles(sessions):
    assert_same_results([pickle.loads(pickle.dumps(sessions[0])), sessions[1]], None, FEED)
