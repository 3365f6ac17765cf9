"""Llama-style decoders with a cache, as ONNX files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tools.bench import real, zoo

LAYERS, WIDTH, HIDDEN, HEADS, KV_HEADS, VOCABULARY = 30, 576, 1536, 9, 3, 49152
FEATURES = WIDTH // HEADS
LONGEST = 1024


class Decoder:
    """135M parameters in ONNX Runtime's own fused ops, which are what it runs fastest."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def constant(self, array: Any) -> str:
        self.weights.append(numpy_helper.from_array(array, f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, *shape: int, mean: float = 0) -> str:
        return self.constant(mean + 0.04 * self.random.standard_normal(shape, np.float32))

    def add(
        self, op: str, *inputs: str, outputs: list[str] | None = None, **attributes: Any
    ) -> str:
        domain, _, kind = op.rpartition(".")
        name = f"node{len(self.nodes)}"
        outputs = outputs or [name]
        self.nodes.append(
            helper.make_node(kind, inputs, outputs, name, domain=domain, **attributes)
        )
        return outputs[0]

    def linear(self, x: str, depth: int, width: int) -> str:
        return self.add("MatMul", x, self.weight(depth, width))

    def add_and_normalize(self, x: str, residual: str) -> tuple[str, str]:
        outputs = [f"{x}.normalized", "", "", f"{x}.sum"]
        scale = self.weight(WIDTH, mean=1)
        self.add(
            "com.microsoft.SkipSimplifiedLayerNormalization",
            x,
            residual,
            scale,
            outputs=outputs,
            epsilon=1e-5,
        )
        return outputs[0], outputs[-1]

    def attend(self, x: str, layer: int, shared: list[str]) -> str:
        qkv = [self.linear(x, WIDTH, heads * FEATURES) for heads in (HEADS, KV_HEADS, KV_HEADS)]
        past, present = (
            [f"{side}.{layer}.{part}" for part in ("key", "value")]
            for side in ("past_key_values", "present")
        )
        mixed = self.add(
            "com.microsoft.GroupQueryAttention",
            *qkv,
            *past,
            *shared,
            outputs=[f"mixed{layer}", *present],
            num_heads=HEADS,
            kv_num_heads=KV_HEADS,
            do_rotary=1,
        )
        return self.linear(mixed, WIDTH, WIDTH)

    def feed_forward(self, x: str) -> str:
        gate, up = (self.linear(x, WIDTH, HIDDEN) for _ in range(2))
        gate = self.add("Mul", gate, self.add("Sigmoid", gate))
        return self.linear(self.add("Mul", gate, up), HIDDEN, WIDTH)

    def lengths_and_angles(self) -> list[str]:
        one = self.constant(np.array([1]))
        seen = self.add("Sub", self.add("ReduceSum", "attention_mask", one, keepdims=0), one)
        total = self.add("Gather", self.add("Shape", "attention_mask"), self.constant(np.array(1)))
        angles = np.outer(
            np.arange(LONGEST), 1e5 ** -np.linspace(0, 1, FEATURES // 2, endpoint=False)
        )
        return [self.add("Cast", n, to=TensorProto.INT32) for n in (seen, total)] + [
            self.constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)
        ]

    def build(self) -> onnx.ModelProto:
        shared = self.lengths_and_angles()
        residual = self.add("Gather", self.weight(VOCABULARY, WIDTH), "input_ids")
        x = self.add(
            "SimplifiedLayerNormalization", residual, self.weight(WIDTH, mean=1), epsilon=1e-5
        )
        for layer in range(LAYERS):
            x, residual = self.add_and_normalize(self.attend(x, layer, shared), residual)
            x, residual = self.add_and_normalize(self.feed_forward(x), residual)
        self.add("MatMul", x, self.weight(WIDTH, VOCABULARY), outputs=["logits"])

        def caches(side: str, length: str) -> list[onnx.ValueInfoProto]:
            shape: list[str | int] = ["batch", KV_HEADS, length, FEATURES]
            names = [
                f"{side}.{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")
            ]
            return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]

        tokens = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])
            for name, length in [("input_ids", "length"), ("attention_mask", "total")]
        ]
        logits = helper.make_tensor_value_info(
            "logits", TensorProto.FLOAT, ["batch", "length", VOCABULARY]
        )
        inputs, outputs = (
            tokens + caches("past_key_values", "past"),
            [logits, *caches("present", "total")],
        )
        graph = helper.make_graph(self.nodes, "decoder", inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def in_4_bits(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    result: onnx.ModelProto = quantizer.model.model
    return result


def written(name: str, build: Callable[[], onnx.ModelProto]) -> Path:
    file = zoo.CACHE / "zoo" / name / "model.onnx"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(build(), file.with_stem("partial"))
        file.with_stem("partial").rename(file)
    return file


DECODERS: dict[str, Callable[[], Path]] = {
    "smollm2_exported": lambda: real.prepared("real_smollm2") / "model.onnx",
    "decoder_f32": lambda: written("decoder_f32", Decoder().build),
    "decoder_4bit": lambda: written("decoder_4bit", lambda: in_4_bits(Decoder().build())),
}
