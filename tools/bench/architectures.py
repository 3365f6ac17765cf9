"""Architectures outside the zoo, from which `./dev bench others` draws ten."""

import random
from functools import partial

import torch

from tools.bench import zoo
from tools.bench.zoo import Call, Case, Zoo

TORCHVISION = """
    alexnet convnext_tiny densenet121 efficientnet_b2 efficientnet_v2_s googlenet mnasnet1_0
    mobilenet_v3_large mobilenet_v3_small regnet_x_800mf regnet_y_400mf resnet34 resnext50_32x4d
    shufflenet_v2_x1_0 squeezenet1_1 swin_t vgg11_bn vit_b_32 wide_resnet50_2
""".split()  # noqa: SIM905

# Deep models repeat one layer, so a few layers time the same kernels.
DECODER: dict[str, object] = {
    "hidden_size": 1024,
    "intermediate_size": 2816,
    "num_hidden_layers": 4,
    "num_attention_heads": 16,
    "vocab_size": 8000,
    "pad_token_id": 0,
    "use_cache": False,
}
TRANSFORMERS: dict[str, dict[str, object]] = {
    "Albert": {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12},
    "ConvBert": {"num_hidden_layers": 4},
    "DistilBert": {},
    "Electra": {},
    "GPTNeoX": DECODER,
    "Llama": DECODER | {"num_key_value_heads": 4},
    "MPNet": {"num_hidden_layers": 4},
    "MobileBert": {"num_hidden_layers": 12},
    "OPT": {"num_hidden_layers": 4, "use_cache": False},
    "Phi": DECODER,
    "Qwen2": DECODER | {"num_key_value_heads": 2},
    "RoFormer": {"num_hidden_layers": 4},
    "T5Encoder": {},
}


def language(name: str, tokens: int = 100) -> Case:
    import transformers

    kind = getattr(transformers, f"{name}Model")
    model = kind(kind.config_class(**TRANSFORMERS[name]))
    run = Call(lambda m, ids: m(input_ids=ids).last_hidden_state, model)
    return run, (torch.randint(5, 1000, (1, tokens)),)


VISION: Zoo = {name: partial(zoo.vision, name) for name in TORCHVISION}
LANGUAGE: Zoo = {name.lower(): partial(language, name) for name in TRANSFORMERS}
ARCHITECTURES = VISION | LANGUAGE


def draw(seed: int) -> list[str]:
    """Five vision and five language architectures."""
    generator = random.Random(seed)
    return [name for kind in (VISION, LANGUAGE) for name in sorted(generator.sample([*kind], 5))]
