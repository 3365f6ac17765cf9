"""Times models under one back end of `torch.compile`: `pytorch.py ENGINE THREADS CACHE`.

It behaves as peer.py does, and checks each first result against eager PyTorch.
"""

import copy
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from tools.bench import peer

BACKENDS = {"Plait": "plait", "Inductor": "inductor"}
# Of the relative L2 error. Gradients through many batch norms are not well conditioned.
TOLERANCES = {"frozen": 1e-4, "live": 1e-4, "step": 2e-2}

Case = tuple[Any, dict[str, Any]]


def vision(name: str, batch: int, size: int = 224) -> Callable[[], Case]:
    def build() -> Case:
        import torch
        import torchvision

        return torchvision.models.get_model(name), {"x": torch.randn(batch, 3, size, size)}

    return build


def language(kind: str, batch: int, length: int, **settings: Any) -> Callable[[], Case]:
    def build() -> Case:
        import torch
        import transformers

        config = transformers.AutoConfig.for_model(kind, use_cache=False, **settings)
        auto = transformers.AutoModel if kind == "bert" else transformers.AutoModelForCausalLM
        tokens = torch.randint(config.vocab_size, (batch, length))
        return auto.from_config(config), {"input_ids": tokens}

    return build


_MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
_SMALL_GPT = {"n_layer": 4, "n_embd": 256, "n_head": 4, "vocab_size": 4096}
_SMALL_GPT |= {"bos_token_id": 0, "eos_token_id": 0}
_NO_DROPOUT = dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0)  # To compare results.
_INFERENCE = {
    "resnet18": vision("resnet18", 1),
    "mobilenet_v2": vision("mobilenet_v2", 1),
    "minilm": language("bert", 1, 128, **_MINILM),
    "distilgpt2": language("gpt2", 1, 64, n_layer=6),
}
_TRAINING = {
    "resnet18": vision("resnet18", 16, 112),
    "small_gpt": language("gpt2", 8, 128, **_SMALL_GPT, **_NO_DROPOUT),
}
GROUPS = {
    "frozen": [f"{name}_frozen" for name in _INFERENCE],
    "live": [f"{name}_live" for name in _INFERENCE],
    "step": [f"{name}_step" for name in _TRAINING],
}


def _first_tensor(result: Any) -> Any:
    return result[0] if isinstance(result, dict) else result


def _trainer(model: Any, call: Any, inputs: dict[str, Any]) -> Callable[[], Any]:
    """A step of SGD on random labels. The loss and the optimizer are not compiled."""
    import torch

    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

    def step() -> Any:
        optimizer.zero_grad()
        logits = _first_tensor(call(**inputs)).flatten(0, -2)
        labels = torch.arange(len(logits)) % logits.shape[1]
        torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()
        return [p.grad for p in model.parameters()]

    return step


def prepare(backend: str, case: str) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """What runs the compiled model, and what runs a copy of it eagerly."""
    import torch

    name, kind = case.rsplit("_", 1)
    torch.manual_seed(0)
    torch.compiler.reset()
    torch.set_grad_enabled(kind == "step")
    model, inputs = (_TRAINING if kind == "step" else _INFERENCE)[name]()
    eager = copy.deepcopy(model.train(kind == "step"))
    torch._inductor.config.freezing = kind == "frozen"
    options = {"freezing": kind == "frozen"}
    call = torch.compile(model, backend=backend, dynamic=False, options=options)
    if kind == "step":
        return _trainer(model, call, inputs), _trainer(eager, eager, inputs)
    return lambda: [_first_tensor(call(**inputs))], lambda: [_first_tensor(eager(**inputs))]


def main(engine: str, threads: int, cache: str) -> None:
    os.environ |= {"PLAIT_NO_CACHE": "1", "TORCHINDUCTOR_CACHE_DIR": cache}
    import torch
    import torch._inductor.config

    torch.set_num_threads(threads)

    def load(case: str) -> tuple[Callable[[], object], float]:
        run, reference = prepare(BACKENDS[engine], case)
        start = time.perf_counter()
        first = run()
        seconds = time.perf_counter() - start
        got, wanted = (torch.cat([x.flatten() for x in each]) for each in (first, reference()))
        if not (got - wanted).norm() <= TOLERANCES[case.rsplit("_", 1)[1]] * wanted.norm():
            sys.exit(f"{engine} differs from eager PyTorch on {case}")
        return run, seconds

    peer.serve(load)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
