"""Pretrained models as people download or export them, with symbolic sizes.

Each gets a folder like the zoo's. The expected values are ONNX Runtime's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from tools.bench import zoo

Arrays = dict[str, Any]
Generator = np.random.Generator


@dataclass(frozen=True)
class Real:
    """`write` puts the model at a path. `inputs` makes some, of a share of the usual length."""

    write: Callable[[Path], None]
    inputs: Callable[[Generator, float], Arrays]
    tolerance: float = 1e-4  # Of the relative L2 error.


def downloaded(repository: str, file: str) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        path.symlink_to(hf_hub_download(repository, file))

    return write


def write_kokoro(path: Path) -> None:
    """It ends at the pitch and the features that go into the source of its waveform."""
    from huggingface_hub import hf_hub_download

    model = onnx.load(hf_hub_download(KOKORO, "onnx/model.onnx"))
    first = {node.name: node.input[0] for node in model.graph.node if node.input}
    del model.graph.output[:]
    for name in (
        "/decoder/decoder/generator/f0_upsamp/Resize",
        "/decoder/decoder/generator/LeakyRelu",
    ):
        model.graph.output.add().name = first[name]
    needed = {output.name for output in model.graph.output}
    for node in reversed(list(model.graph.node)):
        if needed.isdisjoint(node.output):
            model.graph.node.remove(node)
        else:
            needed.update(node.input)
    weights = [weight for weight in model.graph.initializer if weight.name in needed]
    del model.graph.initializer[:]
    model.graph.initializer.extend(weights)
    onnx.save(model, path)


def export(
    path: Path, model: torch.nn.Module, inputs: Arrays, outputs: list[str], axes: dict[str, Any]
) -> None:
    """With the tracing exporter, which Optimum uses too."""
    arguments = tuple(map(torch.from_numpy, inputs.values()))
    names = {"input_names": list(inputs), "output_names": outputs}
    with torch.no_grad():
        torch.onnx.export(model.eval(), arguments, path, dynamo=False, dynamic_axes=axes, **names)


def write_detr(path: Path) -> None:
    from transformers import DetrForObjectDetection

    def run(model: torch.nn.Module, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        result = model(pixels)
        return result.logits, result.pred_boxes

    model = zoo.Call(run, DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50"))
    axes = {"pixel_values": {0: "batch", 2: "height", 3: "width"}}
    export(path, model, image(np.random.default_rng(0), 0.5), ["logits", "pred_boxes"], axes)


def write_whisper(path: Path) -> None:
    from transformers import WhisperForConditionalGeneration

    def run(model: torch.nn.Module, sound: torch.Tensor, tokens: torch.Tensor) -> Any:
        mask = torch.ones_like(tokens)
        return model(sound, None, tokens, mask, use_cache=False).logits

    model = zoo.Call(run, WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny"))
    axes = {"input_features": {0: "batch"}, "decoder_input_ids": {0: "batch", 1: "length"}}
    export(path, model, speech(np.random.default_rng(0), 1), ["logits"], axes)


DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
CACHES = [f"{layer}.{kind}" for layer in range(30) for kind in ("key", "value")]


def write_decoder(path: Path) -> None:
    from transformers import AutoModelForCausalLM, DynamicCache

    def run(model: torch.nn.Module, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens, mask, positions, *past = inputs
        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(tokens, mask, positions, past_key_values=cache).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    model = zoo.Call(run, AutoModelForCausalLM.from_pretrained(DECODER, dtype=torch.float32))
    axes = {f"past_key_values.{name}": {0: "batch", 2: "past"} for name in CACHES}
    axes |= {name: {0: "batch", 1: "length"} for name in ("input_ids", "position_ids")}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    outputs = ["logits", *(f"present.{name}" for name in CACHES)]
    export(path, model, decoding(np.random.default_rng(0), 0.1), outputs, axes)


def sentence(rng: Generator, share: float) -> Arrays:
    tokens = rng.integers(1000, 30000, (1, round(128 * share)))
    ones = np.ones_like(tokens)
    return {"input_ids": tokens, "attention_mask": ones, "token_type_ids": 0 * ones}


def phonemes(rng: Generator, share: float) -> Arrays:
    """The first and last scales are those of the noise."""
    count = round(100 * share)
    scales = np.array([0, 1, 0], np.float32)
    tokens = rng.integers(14, 60, (1, count))
    return {"input": tokens, "input_lengths": np.array([count]), "scales": scales}


def styled_phonemes(rng: Generator, share: float) -> Arrays:
    tokens = np.pad(rng.integers(43, 68, (1, round(40 * share))), ((0, 0), (1, 1)))
    style = rng.normal(0, 0.1, (1, 256)).astype(np.float32)
    return {"input_ids": tokens, "style": style, "speed": np.ones(1, np.float32)}


def image(rng: Generator, share: float) -> Arrays:
    shape = (1, 3, round(480 * share), round(640 * share))
    return {"pixel_values": rng.standard_normal(shape, np.float32)}


def speech(rng: Generator, share: float) -> Arrays:
    sound = rng.uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
    tokens = rng.integers(50000, size=(1, round(16 * share)))
    return {"input_features": sound, "decoder_input_ids": tokens}


def decoding(rng: Generator, share: float) -> Arrays:
    """One token after 255, or several after fewer."""
    past, length = round(255 * share), 1 if share == 1 else 5
    return {
        "input_ids": rng.integers(49152, size=(1, length)),
        "attention_mask": np.ones((1, past + length), np.int64),
        "position_ids": past + np.arange(length)[None],
    } | {
        f"past_key_values.{name}": rng.standard_normal((1, 3, past, 64), np.float32)
        for name in CACHES
    }


MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
REAL = {
    "real_minilm": Real(downloaded(MINILM, "onnx/model.onnx"), sentence),
    # A value that rounds to the next of its 255 steps moves those in the layers after it, so that
    # ONNX Runtime's own results differ by 0.14 between its optimization levels.
    "real_minilm_int8": Real(downloaded(MINILM, "onnx/model_quantized.onnx"), sentence, 0.2),
    "real_piper": Real(downloaded("rhasspy/piper-voices", PIPER_VOICE), phonemes),
    "real_kokoro": Real(write_kokoro, styled_phonemes),
    "real_detr": Real(write_detr, image),
    "real_whisper": Real(write_whisper, speech),
    "real_smollm2": Real(write_decoder, decoding),
}


def run_onnxruntime(model: Path, inputs: Arrays) -> Arrays:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # Or 8-bit sums saturate.
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def prepared(name: str) -> Path:
    """The model's folder, which is written if it is not there yet."""
    folder = zoo.CACHE / "pretrained" / name
    if not (folder / "expected.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").unlink(missing_ok=True)
        REAL[name].write(folder / "model.onnx")
        inputs = REAL[name].inputs(np.random.default_rng(0), 1)
        zoo.save_arrays(folder, inputs, run_onnxruntime(folder / "model.onnx", inputs))
    return folder
