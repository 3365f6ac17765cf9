"""Small ONNX models with outputs that at least two independent sources agree on."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime as ort
from numpy.random import Generator
from numpy.typing import ArrayLike
from onnx.reference import ReferenceEvaluator

Arrays = dict[str, np.ndarray]
Outputs = Sequence[np.ndarray]
Engine = Callable[[onnx.ModelProto, Arrays], Outputs]


def run_reference(model: onnx.ModelProto, inputs: Arrays) -> Outputs:
    """Evaluate the model with ONNX's reference implementation."""
    return list(ReferenceEvaluator(model).run(None, inputs))


def run_onnxruntime(model: onnx.ModelProto, inputs: Arrays) -> Outputs:
    """Evaluate the model with ONNX Runtime, graph optimizations disabled."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    runner = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return list(runner.run(None, inputs))


@dataclass(frozen=True)
class Case:
    """A graph in ONNX text syntax, its data, and the sources of its expected outputs."""

    graph: str
    inputs: dict[str, ArrayLike] = field(default_factory=dict)  # Others are standard normal.
    constants: Arrays = field(default_factory=dict)  # Added as initializers.
    opset: int = 21
    formula: Callable[..., Outputs] | None = None  # Takes the inputs by name.
    engines: tuple[Engine, ...] = (run_reference, run_onnxruntime)


CaseMaker = Callable[[Generator], Case]


class Suite:
    """A set of cases, each named after the function that makes it."""

    def __init__(self) -> None:
        self.makers: dict[str, CaseMaker] = {}

    def add(self, maker: CaseMaker) -> CaseMaker:
        """Register a case; meant to be used as a decorator."""
        self.makers[maker.__name__] = maker
        return maker


def build(maker: CaseMaker) -> tuple[onnx.ModelProto, Arrays, Arrays]:
    """Return the checked model, its inputs and its expected outputs."""
    rng = np.random.default_rng(zlib.crc32(maker.__name__.encode()))
    case = maker(rng)
    header = f'<ir_version: 10, opset_import: ["": {case.opset}]> {maker.__name__}'
    model = onnx.parser.parse_model(header + case.graph)
    model.doc_string = maker.__doc__ or ""
    for name, constant in case.constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(constant, name))
    onnx.checker.check_model(model, full_check=True)

    inputs: Arrays = {}
    for value in model.graph.input:
        shape, dtype = declared_type(value)
        data = case.inputs[value.name] if value.name in case.inputs else normal(rng, *shape)
        inputs[value.name] = np.array(data, dtype).reshape(shape)
    return model, inputs, agreed_outputs(case, model, inputs)


def agreed_outputs(case: Case, model: onnx.ModelProto, inputs: Arrays) -> Arrays:
    """Return the outputs by name, or raise unless two or more sources all agree on them."""
    with np.errstate(all="ignore"):
        results = [case.formula(**inputs)] if case.formula else []
        results += [engine(model, inputs) for engine in case.engines]
    if len(results) < 2:
        raise ValueError(f"{model.graph.name} needs two sources")
    expected: Arrays = {}
    for value, *answers in zip(model.graph.output, *results, strict=True):
        label = f"{model.graph.name}: output {value.name}"
        first, *others = map(np.asarray, answers)
        if (first.shape, first.dtype) != declared_type(value):
            raise ValueError(f"{label} is {first.dtype}{first.shape}, not as declared")
        for other in others:
            if first.dtype.kind == "f":
                tol = 2e-3 if first.dtype == np.float16 else 2e-5
                np.testing.assert_allclose(other, first, tol, tol, err_msg=label, strict=True)
            else:
                np.testing.assert_array_equal(other, first, err_msg=label, strict=True)
        expected[value.name] = first
    return expected


def declared_type(value: onnx.ValueInfoProto) -> tuple[tuple[int, ...], np.dtype]:
    """Return the shape and element type of a graph input or output."""
    tensor = value.type.tensor_type
    shape = tuple(dim.dim_value for dim in tensor.shape.dim)
    return shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)


def normal(rng: Generator, *shape: int) -> np.ndarray:
    """Return standard normal float32 values."""
    return rng.standard_normal(shape, dtype=np.float32)
