"""Every architecture of the zoo, small enough for the interpreter. Sizes avoid round numbers."""

import hashlib
from pathlib import Path

from torch import nn

from tools.bench import zoo


def resnet(block_name):
    from torchvision.models import resnet

    block = getattr(resnet, block_name)
    narrow, wide = 8 * block.expansion, 20 * block.expansion
    stem = [nn.Conv2d(3, narrow, 7, 2, 3, bias=False), nn.BatchNorm2d(narrow), nn.ReLU()]
    shortcut = nn.Sequential(nn.Conv2d(narrow, wide, 1, 2, bias=False), nn.BatchNorm2d(wide))
    blocks = [block(narrow, 8), block(narrow, 20, 2, shortcut), block(wide, 20)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(wide, 37)]
    return zoo.calibrated(nn.Sequential(*stem, nn.MaxPool2d(3, 2, 1), *blocks, *head), 2, 36)


def mobilenet_v2():
    from torchvision.models import MobileNetV2

    stages = [[1, 16, 1, 1], [6, 24, 2, 2], [3, 40, 1, 2]]
    return zoo.calibrated(MobileNetV2(37, 0.5, stages), 1, 36)


def efficientnet():
    from torchvision.models.efficientnet import EfficientNet, MBConvConfig

    stages = [(1, 3, 1, 16, 8, 1), (6, 3, 2, 8, 16, 2), (3, 5, 2, 16, 24, 1)]
    model = EfficientNet([MBConvConfig(*stage) for stage in stages], 0.0, num_classes=37)
    return zoo.calibrated(model, 1, 36)


def vit():
    from torchvision.models import VisionTransformer

    return zoo.calibrated(VisionTransformer(32, 8, 2, 3, 48, 100, num_classes=37), 1, 32)


def bert():
    sizes = {"hidden_size": 96, "intermediate_size": 136, "num_attention_heads": 3}
    return zoo.encoder(2, 19, vocab_size=101, num_hidden_layers=2, **sizes)


SMALL_ZOO = {
    "resnet_basic": lambda: resnet("BasicBlock"),
    "resnet_bottleneck": lambda: resnet("Bottleneck"),
    "mobilenet_v2": mobilenet_v2,
    "efficientnet": efficientnet,
    "vit": vit,
    "bert": bert,
    "gpt2_prefill": lambda: zoo.gpt2(19, vocab_size=101, n_embd=64, n_layer=2, n_head=2),
    "llama_decode": lambda: zoo.decode(2, 256, 136, 2, 101, seen=18),
    "small_mlp": zoo.small_mlp,
    "residual_norm": lambda: zoo.residual_norm(13, 100),
    "adam_step": lambda: zoo.adam_step(1001),
    "box_overlap": lambda: zoo.box_overlap(67),
    "long_attention": lambda: zoo.long_attention(2, 70),
}

# Exporting takes seconds for each model, so the files are kept until what makes them changes.
SOURCES = [Path(__file__), Path(zoo.__file__), Path(__file__).parents[2] / "third_party/python.txt"]
DIGEST = hashlib.sha256(b"".join(source.read_bytes() for source in SOURCES)).hexdigest()
SMALL_CACHE = zoo.CACHE / "small-zoo" / DIGEST[:16]
