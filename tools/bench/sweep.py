"""Single ops, and the zoo's models at other sizes: where a schedule could fall off a cliff."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tools.bench import zoo
from tools.bench.zoo import Call, Case, Zoo

Shape = tuple[int, ...]
Builder = Callable[[], Case]


def op(function: Callable[..., Tensor], *shapes: Shape) -> Builder:
    return lambda: (Call(lambda _, *xs: function(*xs)), tuple(torch.randn(s) for s in shapes))


def layer(kind: type[nn.Module], shape: Shape, *sizes: int, **options: Any) -> Builder:
    return lambda: (kind(*sizes, **options), (torch.randn(shape),))


def conv(shape: Shape, outputs: int, window: int, **options: Any) -> Builder:
    kind = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[len(shape) - 3]
    options.setdefault("padding", window // 2 * options.get("dilation", 1))
    return layer(kind, shape, shape[1], outputs, window, **options)


def upconv(shape: Shape, outputs: int, window: int, stride: int, **options: Any) -> Builder:
    kind = (nn.ConvTranspose1d, nn.ConvTranspose2d)[len(shape) - 3]
    return layer(kind, shape, shape[1], outputs, window, stride, **options)


def gather(shape: Shape, axis: int, count: int) -> Builder:
    run = Call(lambda _, x, indices: x.index_select(axis, indices))
    return lambda: (run, (torch.randn(shape), torch.randint(shape[axis], (count,))))


def denormal(build: Builder) -> Builder:
    """The same, with every other input number a denormal."""

    def rebuild() -> Case:
        model, inputs = build()
        for tensor in inputs:
            tensor.view(-1)[::2] *= 1e-40
        return model, inputs

    return rebuild


PRODUCTS: Zoo = {
    "matmul": op(torch.matmul, (512, 512), (512, 512)),
    "matmul_odd": op(torch.matmul, (333, 555), (555, 77)),
    "matmul_nt": op(lambda a, b: a @ b.T, (256, 784), (512, 784)),
    "matmul_tn": op(lambda a, b: a.T @ b, (256, 784), (256, 512)),
    "matmul_deep": op(torch.matmul, (16, 50000), (50000, 32)),
    "matmul_tiny_batched": op(torch.matmul, (2000, 8, 8), (2000, 8, 8)),
    "matrix_vector": op(torch.matmul, (2048, 2048), (2048,)),
    "vector_matrix": op(torch.matmul, (1, 2048), (2048, 2048)),
    "linear_3_rows": layer(nn.Linear, (3, 2048), 2048, 4096),
    "linear_10_columns": layer(nn.Linear, (4096, 512), 512, 10),
    "attention": op(F.scaled_dot_product_attention, *[(4, 8, 77, 40)] * 3),
}
CONVOLUTIONS: Zoo = {
    "conv_1x1": conv((1, 256, 28, 28), 128, 1),
    "conv_3x3": conv((1, 64, 56, 56), 64, 3),
    "conv_5x5": conv((1, 48, 35, 35), 64, 5),
    "conv_odd": conv((1, 19, 45, 45), 37, 3),
    "conv_strided": conv((1, 64, 57, 57), 128, 3, stride=2),
    "conv_to_3": conv((1, 32, 128, 128), 3, 3),
    "conv_from_1": conv((8, 1, 64, 64), 32, 5),
    "conv_groups_of_4": conv((1, 128, 56, 56), 128, 3, groups=32),
    "conv_groups_of_8": conv((1, 256, 28, 28), 256, 3, groups=32),
    "conv_groups_of_32": conv((1, 256, 28, 28), 256, 3, groups=8),
    "conv_depthwise_3x3": conv((1, 144, 56, 56), 144, 3, groups=144),
    "conv_depthwise_7x7": conv((1, 96, 56, 56), 96, 7, groups=96),
    "conv_dilated": conv((1, 64, 33, 33), 64, 3, dilation=4),
    "conv_1d": conv((1, 80, 3000), 384, 3),
    "conv_1d_dilated": conv((1, 64, 8000), 64, 7, dilation=3),
    "conv_3d": conv((1, 16, 16, 28, 28), 32, 3),
    "upconv_2x2": upconv((1, 128, 32, 32), 64, 2, 2),
    "upconv_3x3": upconv((1, 64, 32, 32), 32, 3, 2, padding=1, output_padding=1),
    "upconv_4x4": upconv((1, 64, 32, 32), 32, 4, 2, padding=1),
    "upconv_1d": upconv((1, 128, 500), 64, 16, 8, padding=4),
}
REDUCTIONS: Zoo = {
    "sum_all": op(lambda x: x.sum(0, keepdim=True), (1000003,)),
    "sum_axis_0": op(lambda x: x.sum(0), (64, 300, 65)),
    "sum_axis_1": op(lambda x: x.sum(1), (64, 300, 65)),
    "sum_axis_2": op(lambda x: x.sum(2), (64, 300, 65)),
    "sum_short_rows": op(lambda x: x.sum(1), (200000, 7)),
    "max_axis_0": op(lambda x: x.amax(0), (2048, 1000)),
    "max_axis_1": op(lambda x: x.amax(1), (2048, 1000)),
    "argmax": op(lambda x: x.argmax(1), (64, 30000)),
    "softmax": op(lambda x: x.softmax(-1), (512, 1000)),
    "softmax_channels": op(lambda x: x.softmax(1), (1, 21, 256, 256)),
    "softmax_short_rows": op(lambda x: x.softmax(-1), (100000, 5)),
    "cumsum": op(lambda x: x.cumsum(1), (512, 1000)),
    "layer_norm": layer(nn.LayerNorm, (777, 333), 333),
    "group_norm": layer(nn.GroupNorm, (1, 64, 96, 96), 8, 64),
    "max_pool": op(lambda x: F.max_pool2d(x, 3, 2, 1), (1, 64, 112, 112)),
    "max_pool_2x2": op(lambda x: F.max_pool2d(x, 2), (1, 64, 112, 112)),
    "average_pool": op(lambda x: F.avg_pool2d(x, 3, 1, 1), (1, 64, 56, 56)),
}
MOVEMENT: Zoo = {
    "transpose": op(lambda x: x.T.contiguous(), (1024, 1024)),
    "transpose_odd": op(lambda x: x.T.contiguous(), (1001, 777)),
    "to_channels_last": op(lambda x: x.permute(0, 2, 3, 1).contiguous(), (1, 64, 112, 112)),
    "to_3_planes": op(lambda x: x.permute(0, 3, 1, 2).contiguous(), (4, 224, 224, 3)),
    "gather_rows": gather((10000, 256), 0, 4000),
    "gather_columns": gather((512, 2000), 1, 1000),
    "concat_rows": op(lambda *xs: torch.cat(xs, 1), (5000, 37), (5000, 90)),
    "concat_channels": op(lambda *xs: torch.cat(xs, 1), (1, 64, 56, 56), (1, 32, 56, 56)),
    "pad": op(lambda x: F.pad(x, (2, 2, 1, 1)), (1, 32, 111, 111)),
    "slice_strided": op(lambda x: x[..., ::2, ::2].contiguous(), (1, 32, 224, 224)),
    "pixel_shuffle": op(lambda x: F.pixel_shuffle(x, 2), (1, 64, 96, 96)),
    "resize_nearest": op(partial(F.interpolate, scale_factor=2.0), (1, 64, 64, 64)),
    "resize_linear": op(partial(F.interpolate, scale_factor=2.0, mode="bilinear"), (1, 64, 64, 64)),
    "resize_photo": op(partial(F.interpolate, size=(224, 224), mode="bilinear"), (1, 3, 481, 639)),
}
DENORMALS: Zoo = {
    "denormal_matmul": denormal(PRODUCTS["matmul"]),
    "denormal_conv": denormal(CONVOLUTIONS["conv_3x3"]),
    "denormal_softmax": denormal(REDUCTIONS["softmax"]),
    "denormal_layer_norm": denormal(REDUCTIONS["layer_norm"]),
}
OPS = PRODUCTS | CONVOLUTIONS | REDUCTIONS | MOVEMENT | DENORMALS

SIZES: Zoo = {
    "resnet18_b8": partial(zoo.vision, "resnet18", 8),
    "resnet18_b32": partial(zoo.vision, "resnet18", 32),
    "resnet18_side_97": partial(zoo.vision, "resnet18", 1, 97),
    "mobilenet_v2_b8": partial(zoo.vision, "mobilenet_v2", 8),
    "mobilenet_v2_side_331": partial(zoo.vision, "mobilenet_v2", 1, 331),
    "minilm_7": partial(zoo.minilm, 1, 7),
    "minilm_512": partial(zoo.minilm, 1, 512),
    "minilm_b8_53": partial(zoo.minilm, 8, 53),
    "minilm_b32_128": partial(zoo.minilm, 32, 128),
}
SYMBOLIC: Zoo = {
    f"{name}_symbolic": (zoo.MODELS | SIZES)[name]
    for name in ["resnet18", "mobilenet_v2", "minilm_16", "minilm_128", "minilm_b8_53", "bert_base"]
}

# One kernel each, large enough to be bound by arithmetic alone.
LARGE_KERNELS: Zoo = {
    "linear_2048": layer(nn.Linear, (2048, 2048), 2048, 2048),
    "matmul_2048": op(torch.matmul, (2048, 2048), (2048, 2048)),
    "conv_strided_256": conv((4, 256, 56, 56), 512, 3, stride=2),
    "conv_1x1_1024": conv((8, 1024, 14, 14), 2048, 1),
}
