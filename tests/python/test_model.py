"""`compile` and `load`."""

import pickle

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import plait

W = np.arange(6, dtype=np.float32).reshape(3, 2)
X, BIAS = np.ones((4, 3), np.float32), np.float32([1, -20])
PRODUCT, SUM = X @ W, X @ W + BIAS


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        graph (float[n, 3] x, float[2] bias) => (float[n, 2] sum, float[n, 2] product) {
            product = MatMul(x, w)
            sum = Add(product, bias)
        }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    onnx.save(model, path)
    return path


@pytest.fixture(scope="module")
def model(path):
    return plait.compile(path)


def test_inputs_go_by_position_name_or_dict(model):
    calls = [model(X, BIAS), model(X, bias=[1, -20]), model({"bias": BIAS, "x": X})]
    assert_array_equal(calls, [[SUM, PRODUCT]] * 3, strict=True)


def test_outputs_go_by_position_or_name(model):
    outputs = pickle.loads(pickle.dumps(model(X, BIAS)))
    assert outputs["product"] is outputs[1]
    assert list(dict(outputs)) == ["sum", "product"]
    with pytest.raises(KeyError, match="it has"):
        outputs["missing"]


def test_out_takes_some_of_the_outputs(model):
    target = np.empty_like(SUM)
    assert model(X, BIAS, out={"product": target})[1] is target
    assert_array_equal(target, PRODUCT)


def test_two_outputs_cannot_share_an_array(model):
    with pytest.raises(plait.Error, match="shares memory"):
        model(X, BIAS, out=[np.empty_like(SUM)] * 2)


@pytest.mark.parametrize(
    "args, kwargs, message",
    [
        ((X,), {}, r"bias: f32\[2\] is missing"),
        ((X, BIAS, X), {}, "2 inputs, not 3"),
        ((X, BIAS), {"x": X}, "'x' is given twice"),
        ((X,), {"b": BIAS}, "no input 'b'"),
        ((X.astype(float), BIAS), {}, r"'x' must be f32\[n, 3\], not f64\[4, 3\]"),
    ],
)
def test_wrong_inputs_are_refused(model, args, kwargs, message):
    with pytest.raises(plait.Error, match=message):
        model(*args, **kwargs)


def test_a_saved_model_loads(model, tmp_path):
    model.save(tmp_path / "model.plait")
    assert_array_equal(plait.load(tmp_path / "model.plait")(X[:1], BIAS)["sum"], SUM[:1])


def test_code_for_a_gpu_is_saved_without_one(path, tmp_path):
    plait.compile(path, target="cuda", arch="sm_90").save(tmp_path / "gpu.plait")
    assert b".target sm_90" in (tmp_path / "gpu.plait").read_bytes()


def test_a_foreign_file_is_refused(path):
    with pytest.raises(plait.Error, match="not a compiled Plait model"):
        plait.load(path)


def test_options_change_the_signature(path):
    options = {"constants": {"bias": BIAS}, "outputs": ["sum"], "io_precision": "f16"}
    model = plait.compile(path, dims={"n": 4}, **options)
    assert repr(model) == "Model(inputs=[x: f16[4, 3]], outputs=[sum: f16[4, 2]])"
    assert_array_equal(model(X.astype(np.float16))[0], SUM)


def test_a_traced_program_compiles_many_times():
    f = plait.jit(lambda x: {"y": x @ W}, symbolic={"x": ["n"]})
    program = plait.trace(f, X)
    limited, free = plait.compile(program, dims={"n": (1, 3)}), plait.compile(program)
    assert_array_equal(free(x=X)["y"], PRODUCT)
    with pytest.raises(plait.Error, match="from 1 to 3"):
        limited(X)


def test_a_saved_program_still_updates_its_state(tmp_path):
    def step(state, x):
        state += x
        return state.sum()

    plait.compile(plait.trace(step, X, X)).save(tmp_path / "step.plait")
    state = X.copy()
    assert plait.load(tmp_path / "step.plait")(state, X)[0] == 24
    assert_array_equal(state, X * 2)


def test_a_model_is_differentiated_in_a_trace(model):
    gradient = plait.jit(plait.grad(lambda x: model(x, bias=BIAS)["sum"].sum()))(X)
    assert_allclose(gradient, np.ones((4, 2)) @ W.T)


def test_a_models_weights_can_be_trained(model):
    gradients = plait.grad(lambda w: model.apply(w, X, BIAS)[0].sum())(model.weights())
    assert_allclose(gradients["w"], X.T @ np.ones((4, 2)))


def test_a_model_whose_file_has_changed_is_not_traced(path, tmp_path):
    (copy := tmp_path / "copy.onnx").write_bytes(path.read_bytes())
    model = plait.compile(copy)
    copy.write_bytes(b"")
    with pytest.raises(plait.Error, match="has changed since it was compiled"):
        plait.jit(model)(X, BIAS)
