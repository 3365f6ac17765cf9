"""The benchmark zoo: real architectures with seeded weights, so nothing is downloaded.

Each model is exported once, to a folder with model.onnx, inputs.npz and expected.npz. The expected
values are PyTorch eager's.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from torch import Tensor, nn

Case = tuple[nn.Module, tuple[Tensor, ...]]
Zoo = dict[str, Callable[[], Case]]

CACHE = Path(os.environ.get("PLAIT_DEV_HOME") or Path.home() / ".cache/plait")


class Call(nn.Module):
    """A module that runs `fn(inner, *inputs)`."""

    def __init__(self, fn: Callable[..., object], inner: nn.Module | None = None) -> None:
        super().__init__()
        self.fn, self.inner = fn, inner

    def forward(self, *inputs: Tensor) -> object:
        return self.fn(self.inner, *inputs)


def calibrated(model: nn.Module, batch: int, side: int) -> Case:
    """An image model with real batch statistics: untrained ones make activations vanish."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(4, 3, side, side))
    return model, (torch.randn(batch, 3, side, side),)


def vision(name: str, batch: int = 1, side: int = 224) -> Case:
    import torchvision

    return calibrated(torchvision.models.get_model(name), batch, side)


def encoder(batch: int, tokens: int, **sizes: int) -> Case:
    from transformers import BertConfig, BertModel

    model = BertModel(BertConfig(**sizes), add_pooling_layer=False)
    mask = torch.ones(batch, tokens, dtype=torch.int64)
    mask[:, -3:] = 0
    run = Call(lambda m, ids, mask: m(input_ids=ids, attention_mask=mask).last_hidden_state, model)
    return run, (torch.randint(sizes.get("vocab_size", 30000), (batch, tokens)), mask)


def minilm(batch: int, tokens: int) -> Case:
    return encoder(batch, tokens, hidden_size=384, num_hidden_layers=6, intermediate_size=1536)


def gpt2(tokens: int, **sizes: int) -> Case:
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(use_cache=False, **sizes))
    run = Call(lambda m, ids: m(input_ids=ids, logits_to_keep=1).logits, model)
    return run, (torch.randint(sizes.get("vocab_size", 50000), (1, tokens)),)


class DecodeLayer(nn.Module):
    """One token through a Llama-style layer, given the keys and values of the earlier tokens."""

    def __init__(self, width: int, hidden: int, kv_heads: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.q, self.o = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.k, self.v = (nn.Linear(width, 64 * kv_heads, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        h = self.norm1(x)
        q, k, v = (f(h).view(1, -1, 1, 64) for f in (self.q, self.k, self.v))
        q, k = (t * cos + torch.cat([-t[..., 32:], t[..., :32]], -1) * sin for t in (q, k))
        keys, values = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
        mixed = F.scaled_dot_product_attention(q, keys, values, enable_gqa=True)
        x = x + self.o(mixed.reshape(1, -1))
        h = self.norm2(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h)), torch.stack([k, v])


class Decode(nn.Module):
    """One decoding step: the next token's logits and the new cache entries."""

    def __init__(self, layers: int, width: int, hidden: int, kv_heads: int, vocab: int) -> None:
        super().__init__()
        self.head = nn.Linear(width, vocab, bias=False)
        self.layers = nn.ModuleList(DecodeLayer(width, hidden, kv_heads) for _ in range(layers))
        self.norm = nn.RMSNorm(width, 1e-5)

    def forward(
        self, token: Tensor, cos: Tensor, sin: Tensor, past: Tensor
    ) -> tuple[Tensor, Tensor]:
        x, entries = F.embedding(token, self.head.weight), []
        for i, layer in enumerate(self.layers):
            x, entry = layer(x, cos, sin, past[i])
            entries.append(entry)
        return self.head(self.norm(x)), torch.stack(entries)


def decode(layers: int, width: int, hidden: int, kv_heads: int, vocab: int, seen: int) -> Case:
    angle = (seen * 1e5 ** -(torch.arange(32) / 32)).repeat(2)
    past = torch.randn(layers, 2, 1, kv_heads, seen, 64)
    inputs = (torch.tensor([17]), angle.cos(), angle.sin(), past)
    return Decode(layers, width, hidden, kv_heads, vocab), inputs


def small_mlp() -> Case:
    layers = [nn.Linear(48, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 12)]
    return nn.Sequential(*layers, nn.Softmax(-1)), (torch.randn(1, 48),)


def residual_norm(rows: int, width: int) -> Case:
    def run(norm: nn.Module, x: Tensor, residual: Tensor) -> tuple[Tensor, Tensor]:
        total = F.gelu(x) + residual
        return norm(total), total

    return Call(run, nn.LayerNorm(width)), (torch.randn(rows, width), torch.randn(rows, width))


def adam_step(count: int) -> Case:
    def run(_: None, p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return p - 0.01 * m / (v.sqrt() + 1e-6), m, v

    return Call(run), (*(torch.randn(count) for _ in range(3)), torch.rand(count))


def box_overlap(boxes: int) -> Case:
    def run(_: None, a: Tensor, b: Tensor) -> Tensor:
        low, high = torch.maximum(a[:, None, :2], b[:, :2]), torch.minimum(a[:, None, 2:], b[:, 2:])
        both = (high - low).clamp(min=0).prod(-1)
        area_a, area_b = ((t[:, 2] - t[:, 0]) * (t[:, 3] - t[:, 1]) for t in (a, b))
        return (both / (area_a[:, None] + area_b - both)).amax(1)

    return Call(run), tuple(torch.rand(boxes, 4) + torch.tensor([0, 0, 1.1, 1.1]) for _ in range(2))


def long_attention(heads: int, tokens: int) -> Case:
    def run(_: None, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        future = torch.ones(tokens, tokens, dtype=torch.bool, device=q.device).triu(1)
        return (q @ k.transpose(-1, -2) / 8).masked_fill(future, -torch.inf).softmax(-1) @ v

    return Call(run), tuple(torch.randn(1, heads, tokens, 64) for _ in range(3))


MODELS: Zoo = {
    "resnet18": lambda: vision("resnet18"),
    "resnet50": lambda: vision("resnet50"),
    "mobilenet_v2": lambda: vision("mobilenet_v2"),
    "efficientnet_b0": lambda: vision("efficientnet_b0"),
    "vit_b_16": lambda: vision("vit_b_16"),
    "minilm_16": lambda: minilm(1, 16),
    "minilm_128": lambda: minilm(1, 128),
    "bert_base": lambda: encoder(1, 128),
    "gpt2_prefill": lambda: gpt2(128),
    "llama_135m_decode": lambda: decode(30, 576, 1536, 3, 49152, seen=255),
}
FUSION_GRAPHS: Zoo = {
    "small_mlp": small_mlp,
    "residual_norm": lambda: residual_norm(2048, 1024),
    "adam_step": lambda: adam_step(1 << 21),
    "box_overlap": lambda: box_overlap(1000),
    "long_attention": lambda: long_attention(8, 1024),
}
GPU_THROUGHPUT: Zoo = {
    "resnet50_b64": lambda: vision("resnet50", batch=64),
    "bert_base_b32": lambda: encoder(32, 384),
    "llama_1b_decode": lambda: decode(16, 2048, 8192, 8, 128256, seen=255),
}
ZOO = MODELS | FUSION_GRAPHS | GPU_THROUGHPUT


def build(name: str, zoo: Zoo = ZOO) -> Case:
    torch.manual_seed(0)
    model, inputs = zoo[name]()
    with torch.no_grad():  # Weights that start at 0 or 1 would hide a dropped bias or scale.
        for weight in model.parameters():
            if weight.min() == weight.max():
                weight += 0.02 * torch.randn_like(weight)
    return model.eval().requires_grad_(False), inputs


def evaluate(case: Case) -> dict[str, Tensor]:
    model, inputs = case
    result = model(*inputs)
    return {f"y{i}": t for i, t in enumerate(result if isinstance(result, tuple) else (result,))}


def symbolic_axes(inputs: tuple[Tensor, ...]) -> object:
    """The batch varies, and so does the length of a sequence of tokens."""
    image, tokens = {0: "batch"}, {0: "batch", 1: "length"}
    return tuple(image if t.is_floating_point() else tokens for t in inputs)


def write(case: Case, folder: Path, is_symbolic: bool = False) -> None:
    model, inputs = case
    given = {f"x{i}": t.numpy() for i, t in enumerate(inputs)}
    expected = {name: t.numpy() for name, t in evaluate(case).items()}
    folder.mkdir(parents=True, exist_ok=True)
    names = {"input_names": list(given), "output_names": list(expected)}
    if is_symbolic:  # The exporter takes a size of 1 to be fixed.
        inputs = tuple(torch.cat([t, t]) for t in inputs)
        model = model if isinstance(model, Call) else Call(nn.Module.__call__, model).eval()
    shapes = (symbolic_axes(inputs),) if is_symbolic else None
    file = folder / "model.onnx"
    torch.onnx.export(model, inputs, file, dynamic_shapes=shapes, verbose=False, **names)
    # Exporters have bugs too: onnxscript 0.5 gives two of a ResNet's convolutions one bias.
    session = onnxruntime.InferenceSession(file)
    for got, want in zip(session.run(None, given), expected.values(), strict=True):
        if not np.linalg.norm(got - want) <= 1e-4 * np.linalg.norm(want):
            raise RuntimeError(f"{folder.name}: the exported file disagrees with PyTorch")
    save_arrays(folder, given, expected)


def save_arrays(folder: Path, given: dict[str, Any], expected: dict[str, Any]) -> None:
    np.savez(folder / "inputs.npz", **given)
    np.savez(folder / "expected.tmp.npz", **expected)
    (folder / "expected.tmp.npz").rename(folder / "expected.npz")  # Marks the folder as complete.


def exported(
    name: str, zoo: Zoo = ZOO, cache: Path = CACHE / "zoo", is_symbolic: bool = False
) -> Path:
    """The model's folder, which is written if it is not there yet."""
    folder = cache / name
    if not (folder / "expected.npz").exists():
        write(build(name, zoo), folder, is_symbolic)
    return folder
