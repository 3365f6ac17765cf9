"""Times the zoo's models in int8, as ONNX Runtime's quantizer writes them, beside ONNX Runtime."""

import argparse
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from tools.bench import engines, peer, zoo
from tools.bench.engines import Engine, Starter

Arrays = dict[str, Any]


class OneBatch(quantization.CalibrationDataReader):
    def __init__(self, inputs: Arrays) -> None:
        self.batches = iter([inputs])

    def get_next(self) -> Arrays | None:
        return next(self.batches, None)


def statically(source: Path, file: Path, inputs: Arrays) -> None:
    """The types that ONNX Runtime advises for x86: unsigned activations and signed weights."""
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source, file, OneBatch(inputs), per_channel=True, activation_type=unsigned
    )


def dynamically(source: Path, file: Path, _: Arrays) -> None:
    quantization.quantize_dynamic(source, file, per_channel=True)


MODELS: dict[str, tuple[str, Callable[[Path, Path, Arrays], None]]] = {
    "resnet18_int8": ("resnet18", statically),
    "resnet50_int8": ("resnet50", statically),
    "mobilenet_v2_int8": ("mobilenet_v2", statically),
    "minilm_16_int8": ("minilm_16", dynamically),
    "minilm_128_int8": ("minilm_128", dynamically),
    "bert_base_int8": ("bert_base", dynamically),
}


def quantized(name: str) -> Path:
    """The model's folder. What it expects is the result in f32."""
    original, quantize = MODELS[name]
    source = zoo.exported(original)
    folder = source.with_name(name)
    if not (folder / "expected.npz").exists():
        folder.mkdir(exist_ok=True)
        model = onnx.load(source / "model.onnx")
        model.graph.ClearField("value_info")  # The quantizer transposes weights, but not these.
        onnx.save(model, folder / "model.onnx")
        quantize(folder / "model.onnx", folder / "model.onnx", dict(np.load(source / "inputs.npz")))
        for file in "inputs.npz", "expected.npz":
            shutil.copy(source / file, folder)
    return folder


def error_of_quantizing(folder: Path) -> float:
    """One rounding that differs changes all later ones, so no two engines agree closely."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # Or its sums saturate.
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    results = session.run(None, dict(np.load(folder / "inputs.npz")))
    pairs = zip(results, np.load(folder / "expected.npz").values(), strict=True)
    return max(float(np.linalg.norm(got - want) / np.linalg.norm(want)) for got, want in pairs)


def set_up(stack: ExitStack, options: argparse.Namespace) -> Starter:
    worker = engines.Worker(stack, peer, "ONNX Runtime", options.threads)
    compiled = engines.scratch_folder(stack) / "model.plait"

    def start(name: str) -> dict[str, Engine]:
        folder = quantized(name)
        tolerance = 1.25 * error_of_quantizing(folder)
        ours = engines.start_plait(folder, compiled, options.threads, tolerance=tolerance)
        return {"Plait": ours, worker.name: worker.load(folder)}

    return start
