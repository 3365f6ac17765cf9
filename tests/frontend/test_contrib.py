"""ONNX Runtime's own ops, against ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest

import plait
from tests.frontend.peer import Fed, assert_matches, codes, floats, one_node, run_onnxruntime
from tests.harness import assert_close

TOKENS = Fed(floats(2, 5, 32), 0, 1)
OTHERS = Fed(floats(2, 5, 32)[::-1] + 1, 0, 1)
GAMMA, BETA, BIAS = floats(3, 32)
ANGLES = np.outer(np.arange(16), 0.5 ** np.arange(8)).astype(np.float32)
TABLES = [np.cos(ANGLES), np.sin(ANGLES)]
PADDING = Fed(np.int32([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]]), 0, 1)
PROJECTION = [TOKENS, floats(32, 96, scale=0.2), floats(96)]
U8, I8 = (np.float32(0.05), np.uint8(120)), (np.float32(0.02), np.int8(-3))
IMAGE = Fed(codes(np.uint8, 2, 4, 6, 6), 0)
ROWS = Fed(codes(np.uint8, 5, 32), 0)
SCALES = abs(floats(24, scale=0.01)) + 0.001


def small(*shape):
    """Codes whose products ONNX Runtime cannot saturate on."""
    return codes(np.int8, *shape) // 2


def grouped(length, past, ends, total, *more, packed=False, **attributes):
    batch = len(ends)
    heads = [Fed(floats(batch, length, n), 0, 1) for n in (64, 32)]
    heads += [Fed(heads[1].array[..., ::-1].copy(), 0, 1)]
    heads = [Fed(floats(batch, length, 128), 0, 1), None, None] if packed else heads
    caches = [Fed(floats(batch, 2, past, 16) * k, 0, 2) for k in (1, -2)]
    for cache in caches:  # What lies beyond the tokens is not specified.
        for entry, end in zip(cache.array, ends, strict=True):
            entry[:, max(end - length, 0) :] = 0
    sizes = [Fed(np.int32(ends) - 1, 0), Fed(np.array(total, np.int32))]
    operands = [*heads, *caches, *sizes, *more]
    return one_node(".GroupQueryAttention", operands, 3, num_heads=4, kv_num_heads=2, **attributes)


def n_bits(bits, depth, *more, dtype=np.float32):
    blocks = -(-depth // 32)
    weights = [codes(np.uint8, 24, blocks, 4 * bits), floats(24, blocks, scale=0.01).astype(dtype)]
    operands = [Fed(floats(2, 3, depth).astype(dtype), 1), *weights, *more]
    return one_node(".MatMulNBits", operands, K=depth, N=24, bits=bits, block_size=32)


def bnb4(kind):
    operands = [TOKENS, codes(np.uint8, 24 * 16), abs(floats(12))]
    return one_node(".MatMulBnb4", operands, K=32, N=24, block_size=64, quant_type=kind)


def gathered(table, zeros, **attributes):
    operands = [table, Fed(np.array([[4, 0, -1]]), 1), floats(6, 2), zeros]
    return one_node(".GatherBlockQuantized", operands, block_size=16, **attributes)


def nibbles(*shape):
    return (codes(np.int8, *shape) >> 4).astype(ml_dtypes.int4)


CASES = {
    "gelu": one_node(".Gelu", [TOKENS]),
    "fast_gelu": one_node(".FastGelu", [TOKENS, BIAS]),
    "bias_gelu": one_node(".BiasGelu", [TOKENS, BIAS]),
    "quick_gelu": one_node(".QuickGelu", [TOKENS]),
    "skip_norm": one_node(
        ".SkipLayerNormalization", [TOKENS, OTHERS, GAMMA, BETA, BIAS], ["y", "", "", "sum"]
    ),
    "skip_simplified_norm": one_node(
        ".SkipSimplifiedLayerNormalization", [TOKENS, OTHERS, GAMMA, BIAS], ["y", "", "", "sum"]
    ),
    "simplified_norm": one_node("SimplifiedLayerNormalization", [TOKENS, GAMMA], epsilon=0.1),
    "embed_norm": one_node(
        ".EmbedLayerNormalization",
        [
            Fed(np.arange(10, dtype=np.int32).reshape(2, 5), 0, 1),
            PADDING,
            *(floats(rows, 32) for rows in (10, 8, 2)),
            GAMMA,
            BETA,
            PADDING,
        ],
        3,
    ),
    "fused_matmul": one_node(
        ".FusedMatMul",
        [Fed(floats(4, 2, 3)), floats(2, 5, 4)],
        alpha=0.5,
        transA=1,
        transB=1,
        transBatchA=1,
    ),
    "fused_gemm": one_node(
        ".FusedGemm",
        [Fed(floats(3, 32)), floats(32, 32), BIAS],
        activation="LeakyRelu",
        activation_alpha=0.3,
    ),
    "fused_conv": one_node(
        ".FusedConv",
        [Fed(floats(1, 2, 5, 5)), floats(3, 2, 3, 3), floats(3), Fed(floats(1, 3, 3, 3))],
        activation="Clip",
        activation_params=[-1.0, 2.0],
    ),
    "attention": one_node(".Attention", [*PROJECTION, PADDING], num_heads=2),
    "attention_by_lengths": one_node(
        ".Attention", [*PROJECTION, Fed(np.int32([5, 2]), 0)], num_heads=2
    ),
    "attention_by_bounds": one_node(
        ".Attention",
        [Fed(TOKENS.array), *PROJECTION[1:], Fed(np.int32([5, 4, 2, 0]))],
        num_heads=2,
        qkv_hidden_sizes=[24, 24, 48],
    ),
    "attention_with_cache": one_node(
        ".Attention",
        [*PROJECTION, None, Fed(floats(2, 2, 2, 3, 16), 1, 3)],
        2,
        num_heads=2,
        unidirectional=1,
    ),
    "multi_head": one_node(
        ".MultiHeadAttention",
        [TOKENS, OTHERS, TOKENS, floats(96), PADDING, Fed(floats(1, 2, 5, 5), 2, 3)],
        num_heads=2,
        scale=0.1,
    ),
    "multi_head_with_cache": one_node(
        ".MultiHeadAttention",
        [
            TOKENS,
            OTHERS,
            TOKENS,
            None,
            None,
            None,
            *(Fed(floats(2, 2, 3, 16) * k, 0, 2) for k in (1, 2)),
        ],
        3,
        num_heads=2,
        unidirectional=1,
    ),
    "multi_head_across": one_node(
        ".MultiHeadAttention",
        [TOKENS, *(Fed(floats(2, 2, 7, 16) * k, 0, 2) for k in (1, 2))],
        num_heads=2,
    ),
    "rotary": one_node(".RotaryEmbedding", [TOKENS, Fed(np.array([3])), *TABLES]),
    "rotary_of_a_part": one_node(
        ".RotaryEmbedding",
        [Fed(floats(2, 3, 5, 32), 2), Fed(np.arange(10).reshape(2, 5), 1), *TABLES],
        interleaved=1,
        rotary_embedding_dim=16,
        num_heads=3,
    ),
    "grouped_prompt": grouped(5, 0, [5, 5], 5, *TABLES, do_rotary=1),
    "grouped_step": grouped(
        1, 6, [7, 7], 7, *TABLES, packed=True, do_rotary=1, rotary_interleaved=1
    ),
    "grouped_chunk": grouped(3, 6, [9], 9, local_window_size=4),
    "grouped_ragged_step": grouped(1, 6, [7, 4], 7, *TABLES, do_rotary=1),
    "grouped_in_a_buffer": grouped(1, 12, [5, 3], 5),
    "grouped_capped_with_sinks": grouped(3, 2, [5], 5, *[None] * 4, floats(4), softcap=2.0),
    "grouped_with_bias": grouped(3, 2, [5], 5, *[None] * 3, Fed(floats(1, 4, 3, 5))),
    "4_bits": n_bits(4, 96),
    "4_bits_with_zeros": n_bits(4, 80, codes(np.uint8, 24, 2), None, floats(24)),
    "4_bits_with_float_zeros": n_bits(4, 64, floats(24, 2) + 8),
    "2_bits": n_bits(2, 64),
    "8_bits": n_bits(8, 64, codes(np.uint8, 24, 2)),
    "bnb_floats": bnb4(0),
    "bnb_quantiles": bnb4(1),
    "gather_nibbles": gathered(nibbles(6, 32), nibbles(6, 2)),
    "gather_packed": gathered(codes(np.uint8, 6, 16), codes(np.uint8, 6, 1), bits=4),
    "gather_bytes": gathered(codes(np.uint8, 6, 32), None, bits=8),
    "add": one_node(".QLinearAdd", [IMAGE, *U8, codes(np.uint8, 6), *U8, np.float32(0.093), U8[1]]),
    "mul": one_node(".QLinearMul", [IMAGE, *U8, codes(np.uint8, 6), *U8, np.float32(0.21), U8[1]]),
    "sigmoid": one_node(".QLinearSigmoid", [IMAGE, *U8, np.float32(1 / 256), np.uint8(0)]),
    "leaky_relu": one_node(".QLinearLeakyRelu", [IMAGE, *U8, *U8], alpha=0.13),
    "softmax": one_node(
        ".QLinearSoftmax", [IMAGE, *U8, np.float32(1 / 256), np.uint8(0)], axis=-1, opset=13
    ),
    "average": one_node(".QLinearAveragePool", [IMAGE, *U8, *U8], kernel_shape=[3, 3]),
    "global_average": one_node(".QLinearGlobalAveragePool", [IMAGE, *U8, *U8], channels_last=1),
    "concat": one_node(
        ".QLinearConcat", [*U8, IMAGE, *U8, IMAGE, np.float32(0.031), U8[1]], axis=1
    ),
    "where": one_node(".QLinearWhere", [floats(6) > 0, IMAGE, *U8, codes(np.uint8, 6), *U8, *U8]),
    "conv_channels_last": one_node(
        ".QLinearConv",
        [IMAGE, *U8, small(3, 6, 2, 2), SCALES[:3], np.int8([0] * 3), *U8, np.int32([5, -900, 70])],
        channels_last=1,
    ),
    "gemm": one_node(
        ".QGemm",
        [ROWS, *U8, small(24, 32), SCALES, np.zeros(24, np.int8), small(24).astype(np.int32)],
        transB=1,
        alpha=0.5,
    ),
    "gemm_to_bytes": one_node(
        ".QGemm", [ROWS, *U8, small(32, 24), *I8, None, np.float32(0.3), U8[1]]
    ),
    "dynamic_matmul": one_node(
        ".DynamicQuantizeMatMul", [TOKENS, small(32, 24), SCALES, None, floats(24)]
    ),
    "matmul_to_float_by_columns": one_node(
        ".MatMulIntegerToFloat", [Fed(codes(np.uint8, 24, 32)), small(32, 24), SCALES, I8[0]]
    ),
    "matmul_to_float": one_node(
        ".MatMulIntegerToFloat", [ROWS, small(32, 24), U8[0], I8[0], U8[1], I8[1]]
    ),
    "quantized_attention": one_node(
        ".QAttention",
        [
            Fed(codes(np.uint8, 2, 5, 32), 0, 1),
            small(32, 96),
            floats(96),
            U8[0],
            np.float32(0.002),
            PADDING,
            U8[1],
            I8[1],
        ],
        num_heads=2,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_onnxruntime(name):
    assert_matches(*CASES[name])


def test_a_quantized_lstm_is_within_the_rounding_of_its_activations():
    weights = [small(1, 6, 16), small(1, 4, 16)]
    scales = [np.float32([0.01]), np.int8([0])] * 2
    operands = [Fed(floats(5, 3, 6)), *weights, *[None] * 5, *scales]
    assert_matches(*one_node(".DynamicQuantizeLSTM", operands, 3, hidden_size=4), atol=0.01)


def test_each_4_bit_weight_may_name_its_group():
    groups = np.arange(64, dtype=np.int32) % 2
    model, feed = n_bits(4, 64, None, groups)
    packed = codes(np.uint8, 24, 2, 16)
    values = np.stack([packed & 15, packed >> 4], -1).reshape(24, 64) - np.float32(8)
    expected = feed["x0"] @ (values * floats(24, 2, scale=0.01)[:, groups]).T
    assert_close(dict(plait.compile(model.SerializeToString())(feed)), {"y0": expected})


def test_4_bit_weights_multiply_halves():
    assert_matches(*n_bits(4, 64, dtype=np.float16), atol=2e-3)


def test_the_cache_of_grouped_attention_can_be_state():
    model, feed = grouped(1, 0, [1], 1, *TABLES, do_rotary=1)
    state = {"y1": "x3", "y2": "x4"}
    kept = plait.compile(
        model.SerializeToString(),
        state=state,
        max_length=8,
        shapes={"x5": [1]},
        dims={"x3_0": 1, "x4_0": 1},
    )
    for step in range(3):
        feed |= {"x5": np.int32([step]), "x6": np.array(step + 1, np.int32), "x1": feed["x1"] + 1}
        expected = run_onnxruntime(model, feed)
        assert_close(
            dict(kept({p.name: feed[p.name] for p in kept.inputs})), {"y0": expected["y0"]}
        )
        feed |= {past: expected[present] for present, past in state.items()}


def test_what_a_buffer_holds_past_its_end_is_not_attended_to():
    model, feed = grouped(1, 8, [4, 6], 6)
    expected = run_onnxruntime(model, feed)["y0"]
    feed["x3"][:, :, 6:] = feed["x4"][:, :, 6:] = np.nan
    assert_close({"y": plait.compile(model.SerializeToString())(feed)["y0"]}, {"y": expected})


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (grouped(1, 8, [0], 4), "seqlens_k must not be negative"),
        (
            one_node(
                ".MultiHeadAttention",
                [floats(2, 2, 32), TOKENS, TOKENS],
                num_heads=2,
                unidirectional=1,
            ),
            "x1_1 and 2 must be equal",
        ),
        (
            one_node(
                ".RotaryEmbedding",
                [TOKENS, np.int64([2]), *TABLES],
                num_heads=2,
                rotary_embedding_dim=8,
            ),
            "RotaryEmbedding",
        ),
    ],
    ids=["no_keys", "causal_cross_attention", "wide_tables"],
)
def test_inputs_without_a_specified_result_are_refused(case, cause):
    model, feed = case
    with pytest.raises(plait.Error, match=cause):
        plait.compile(model.SerializeToString())(feed)
