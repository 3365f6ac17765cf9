"""Models from Hugging Face, against ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from tests.harness import BACKENDS, Tool, assert_relative_error
from tools.bench import zoo

pytestmark = pytest.mark.full


def run_onnxruntime(session, inputs):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


@pytest.fixture(scope="module")
def minilm(tmp_path_factory):
    """The model, compiled once, and ONNX Runtime's session for it."""
    from huggingface_hub import hf_hub_download

    source = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    compiled = Tool(BACKENDS["cpu"], tmp_path_factory.mktemp("minilm")).compile(source)
    return compiled, onnxruntime.InferenceSession(source)


@pytest.mark.parametrize(
    ("batch", "length"),
    [
        (1, 1),
        (8, 1),
        (1, 2),
        (2, 7),
        (3, 16),
        (4, 33),
        (5, 64),
        (6, 127),
        (7, 257),
        (1, 511),
        (8, 512),
    ],
)
def test_minilm_compiled_once_matches_at_every_size(plait, minilm, batch, length):
    compiled, session = minilm
    rng = np.random.default_rng([batch, length])
    used = rng.integers(1, length + 1, (batch, 1))
    inputs = {
        "input_ids": rng.integers(30522, size=(batch, length)),
        "attention_mask": (np.arange(length) < used).astype(np.int64),
        "token_type_ids": rng.integers(2, size=(batch, length)),
    }
    assert_relative_error(plait.run(compiled, inputs), run_onnxruntime(session, inputs))


def pretrained_resnet50():
    from transformers import ResNetForImageClassification

    model = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    return zoo.Call(lambda m, pixels: m(pixels).logits, model), (torch.randn(1, 3, 224, 224),)


def test_resnet50_matches(plait):
    folder = zoo.exported("resnet50", {"resnet50": pretrained_resnet50}, zoo.CACHE / "pretrained")
    inputs = dict(np.load(folder / "inputs.npz"))
    expected = run_onnxruntime(onnxruntime.InferenceSession(folder / "model.onnx"), inputs)
    assert_relative_error(plait.run(folder / "model.onnx", inputs), expected)
