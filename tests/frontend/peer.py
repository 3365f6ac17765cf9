"""Runs small models on Plait and on ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import plait
from tests.harness import assert_close

OPSETS = {"": 21, "com.microsoft": 1}


def floats(*shape, scale=1.0):
    """The same for the same shape."""
    return (np.random.default_rng(shape).standard_normal(shape) * scale).astype(np.float32)


def codes(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, True)


def parse(graph, opset=21):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "my": 1]>'
    return onnx.parser.parse_model(f"{header} graph {graph}")


class Fed:
    """An input of the model, where a plain array is an initializer. Some axes may be symbolic."""

    def __init__(self, array, *open_axes):
        self.array = array
        self.shape = [None if i in open_axes else n for i, n in enumerate(array.shape)]


def one_node(op, operands, outputs=1, **attributes):
    """The model and its inputs. `op` has a leading dot for ONNX Runtime's domain."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    domain = "com.microsoft" if op.startswith(".") else ""
    node = helper.make_node(op.lstrip("."), names, results, domain=domain, **attributes)
    ports = [helper.make_empty_tensor_value_info(name) for name in results if name]
    graph, feed = helper.make_graph([node], "graph", [], ports), {}
    for name, x in zip(names, operands, strict=True):
        if isinstance(x, Fed):
            code, feed[name] = helper.np_dtype_to_tensor_dtype(x.array.dtype), x.array
            graph.input.append(helper.make_tensor_value_info(name, code, x.shape))
        elif x is not None:
            graph.initializer.append(numpy_helper.from_array(np.asarray(x), name))
    opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets), feed


def run_onnxruntime(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # Or it may saturate.
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return dict(
        zip([port.name for port in session.get_outputs()], session.run(None, feed), strict=True)
    )


def assert_matches(model, *feeds, atol=1e-4, **options):
    """One compilation gives ONNX Runtime's results for all feeds. Bytes may be one step off."""
    compiled = plait.compile(model.SerializeToString(), **options)
    for feed in feeds:
        outputs, expected = dict(compiled(feed)), run_onnxruntime(model, feed)
        for name in [name for name, x in expected.items() if x.dtype in (np.uint8, np.int8)]:
            got, want = outputs.pop(name), expected.pop(name)
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            assert abs(got.astype(int) - want).max() <= 1
            assert (got != want).mean() < 0.1
        assert_close(outputs, expected, atol=atol)
