"""Builds one-line ONNX graphs and their inputs, and checks them against ONNX Runtime."""

import numpy as np
import onnx

from tests.harness import assert_close
from tests.models.cases import run_onnxruntime


def integers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def model_of(body, inputs, weights=None, symbolic=None):
    """A graph that computes `y`. `symbolic` gives the shapes of inputs whose sizes vary."""
    shapes = {name: ", ".join(map(str, x.shape)) for name, x in inputs.items()} | (symbolic or {})
    types = {np.dtype("float32"): "float", np.dtype("int64"): "int64", np.dtype("bool"): "bool"}
    ports = ", ".join(f"{types[inputs[name].dtype]}[{shapes[name]}] {name}" for name in inputs)
    header = '<ir_version: 11, opset_import: ["": 23]>'
    model = onnx.parser.parse_model(f"{header} graph ({ports}) => (float[] y) {{ {body} }}")
    for name, array in (weights or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def check(compiler, body, inputs, weights=None, precision="f32", tolerance=0):
    model = model_of(body, inputs, weights)
    (expected,) = run_onnxruntime(model, inputs)
    outputs = compiler.run(model, inputs, "--precision", precision)
    assert_close(outputs, {"y": expected}, tolerance, tolerance)
