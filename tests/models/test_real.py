"""Models as people download or export them, compiled once and run at two sizes."""

import numpy as np
import onnx
import pytest

from tests.harness import assert_relative_error
from tools.bench import real

pytestmark = pytest.mark.full


@pytest.mark.parametrize("name", real.REAL)
def test_matches_onnxruntime(plait, name):
    source, case = real.prepared(name) / "model.onnx", real.REAL[name]
    compiled = plait.compile(source)
    for share in 1, 0.3:
        inputs = case.inputs(np.random.default_rng(1), share)
        expected = real.run_onnxruntime(source, inputs)
        limits = dict.fromkeys(expected, case.tolerance)
        assert_relative_error(plait.run(compiled, inputs), expected, limits)
    compiled.unlink()


def test_the_first_layer_of_the_quantized_minilm_matches_closely(plait):
    model = onnx.load(real.prepared("real_minilm_int8") / "model.onnx")
    products = [node.output[0] for node in model.graph.node if node.op_type == "MatMulInteger"]
    model.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(products[5]))
    source, inputs = plait.write_model(model), real.sentence(np.random.default_rng(1), 1)
    expected = real.run_onnxruntime(source, inputs)
    assert_relative_error(plait.run(source, inputs), expected, dict.fromkeys(expected, 0.02))


def optimized(source):
    from onnxruntime.transformers.optimizer import optimize_model

    return optimize_model(str(source), "bert", num_heads=12, hidden_size=384, opt_level=0)


def in_halves(source):
    model = optimized(source)
    model.model.opset_import.add(domain="com.microsoft", version=1)
    model.convert_float_to_float16(use_symbolic_shape_infer=False)
    return model.model


def in_4_bits(source):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=False)
    quantizer.process()
    return quantizer.model.model


@pytest.mark.parametrize(
    ("convert", "op", "tolerance"),
    [
        (lambda source: optimized(source).model, "Attention", 1e-4),
        (in_halves, "SkipLayerNormalization", 1e-2),
        (in_4_bits, "MatMulNBits", 1e-4),
    ],
    ids=["fused", "fp16", "q4"],
)
def test_minilm_matches_after_onnxruntimes_tools(plait, convert, op, tolerance):
    model = convert(real.prepared("real_minilm") / "model.onnx")
    assert op in {node.op_type for node in model.graph.node}
    source, inputs = plait.write_model(model), real.sentence(np.random.default_rng(1), 0.3)
    inputs["attention_mask"][:, -5:] = 0
    expected = real.run_onnxruntime(source, inputs)
    assert_relative_error(plait.run(source, inputs), expected, dict.fromkeys(expected, tolerance))
