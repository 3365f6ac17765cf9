"""plait.nn, against PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import plait
from plait import nn
from tests.python.arrays.oracle import words

SHAPES = {
    "x": (2, 4, 6, 7), "w": (6, 2, 3, 2), "t": (4, 3, 2, 3), "b": (6,), "c": (4,), "g": (7,),
    "k": (2, 2, 5, 7), "bias": (6, 5),
}  # fmt: skip
ACTIVATIONS = words("relu leaky_relu elu celu gelu sigmoid silu softplus softsign mish")
CASES = {f"{name}(x)": f"{name}(x)" for name in ACTIVATIONS} | {
    "hard_sigmoid(x * 3)": "hardsigmoid(x * 3)",
    "hard_swish(x * 3)": "hardswish(x * 3)",
    "gelu(x, True)": "gelu(x, approximate='tanh')",
    "softmax(x * 100, 1)": "softmax(x * 100, 1)",
    "log_softmax(x * 100)": "log_softmax(x * 100, -1)",
    "logsumexp(x * 100, (0, 2))": "(x * 100).logsumexp((0, 2))",
    "one_hot(x.argmax(1), 4)": "one_hot(x.argmax(1), 4).float()",
    "layer_norm(x, g, -g)": "layer_norm(x, (7,), g, -g)",
    "rms_norm(x, g)": "rms_norm(x, (7,), g, 1e-6)",
    "group_norm(x, 2, c, -c)": "group_norm(x, 2, c, -c)",
    "batch_norm(x, c, c * c + 1, -c, c)": "batch_norm(x, c, c * c + 1, -c, c)",
    "batch_norm(x)": "batch_norm(x, None, None, training=True)",
    "conv(x, w, b, stride=(2, 1), padding=1, groups=2)": "conv2d(x, w, b, (2, 1), 1, 1, 2)",
    "conv(x, w, padding='same', dilation=2, groups=2)": "conv2d(x, w, None, 1, 'same', 2, 2)",
    "conv(x[0], w[..., 0].mT[:, :1].repeat(6, 1))": (
        "conv1d(x[0], w[..., 0].mT[:, :1].repeat(1, 6, 1))"
    ),
    "conv_transpose(x, t, b, stride=2, padding=1, output_padding=1, groups=2)": (
        "conv_transpose2d(x, t, b, 2, 1, 1, 2)"
    ),
    "max_pool(x, 2)": "max_pool2d(x, 2)",
    "max_pool(x, 3, stride=2, padding=1, ceil_mode=True)": "max_pool2d(x, 3, 2, 1, 1, True)",
    "avg_pool(x, (2, 3), padding=1, count_include_pad=False)": (
        "avg_pool2d(x, (2, 3), padding=1, count_include_pad=False)"
    ),
    "attention(x, x, x, causal=True)": "attention(x, x, x, is_causal=True)",
    "attention(x, k, k, bias, scale=0.3)": "attention(x, k, k, bias, scale=0.3, enable_gqa=True)",
    "attention(x, k, k, bias > 1)": "attention(x, k, k, bias > 1, enable_gqa=True)",
}


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    arrays = {name: rng.standard_normal(shape, np.float32) for name, shape in SHAPES.items()}
    program = plait.jit(
        lambda traced: {source: eval(source, vars(nn) | traced) for source in CASES}
    )
    return arrays, program(arrays)


@pytest.mark.parametrize("source", CASES)
def test_layers_agree_with_pytorch(results, source):
    arrays, actual = results
    scope = vars(functional) | {name: torch.from_numpy(x) for name, x in arrays.items()}
    expected = eval(CASES[source], scope | {"attention": functional.scaled_dot_product_attention})
    np.testing.assert_allclose(actual[source], expected.numpy(), 1e-5, 1e-5, strict=True)


def test_a_bias_of_the_wrong_length_is_refused():
    with pytest.raises(plait.Error, match=r"expected the shape \[2\]"):
        plait.trace(nn.conv, np.ones((1, 1, 3)), np.ones((2, 1, 1)), np.ones(1))
