"""Small models that a careless rewrite or fusion gets wrong."""

import numpy as np
from numpy.random import Generator

from tests.models.cases import Arrays, Case, Suite, normal, run_reference

INF, NAN = float("inf"), float("nan")

suite = Suite()


def batch_norm_constants(rng: Generator, channels: int, suffix: str = "") -> Arrays:
    """Return BatchNormalization operands named scale, shift, mean and var, plus the suffix."""
    constants = {name + suffix: normal(rng, channels) for name in ("scale", "shift", "mean")}
    return constants | {"var" + suffix: 0.5 + rng.random(channels, dtype=np.float32)}


# Common subexpressions and algebra


@suite.add
def cse_attributes_and_operand_order(rng: Generator) -> Case:
    """Nodes that differ only in an attribute or in the order of their operands stay distinct."""
    return Case("""
        (float[4,4] x, float[4,4] y) => (float[4,4] leak, float[4,4] soft, float[4,4] ratio,
                                         float[4,4] commutator) {
            l1 = LeakyRelu<alpha=0.1>(x)
            l2 = LeakyRelu<alpha=0.4>(x)
            leak = Sub(l1, l2)
            s1 = Softmax<axis=0>(x)
            s2 = Softmax(x)
            soft = Sub(s1, s2)
            d1 = Sub(x, y)
            d2 = Sub(y, x)
            ratio = Div(d1, d2)
            xy = MatMul(x, y)
            yx = MatMul(y, x)
            commutator = Sub(xy, yx)
        }""")


@suite.add
def cse_signed_zero_constants(rng: Generator) -> Case:
    """The constants 0.0 and -0.0 are not merged: they give infinities of opposite sign."""
    return Case("""
        (float[5] x) => (float[5] by_plus, float[5] by_minus) {
            plus = Constant<value=float {0.0}>()
            minus = Constant<value=float {-0.0}>()
            by_plus = Div(x, plus)
            by_minus = Div(x, minus)
        }""")


@suite.add
def nan_survives_cancellation(rng: Generator) -> Case:
    """x * 0, x - x and x / x are not constants when x is zero, infinite or NaN."""
    return Case(
        """
        (float[6] x) => (float[6] product, float[6] difference, float[6] quotient)
        <float zero = {0.0}> {
            product = Mul(x, zero)
            difference = Sub(x, x)
            quotient = Div(x, x)
        }""",
        inputs={"x": [2.5, INF, 0, NAN, -INF, -7]},
    )


@suite.add
def inverse_functions_do_not_cancel(rng: Generator) -> Case:
    """A function and its inverse do not cancel outside their domain or range."""
    return Case(
        """
        (float[5] x) => (float[5] log_exp, float[5] root_squared, float[5] root_of_square) {
            e = Exp(x)
            log_exp = Log(e)
            root = Sqrt(x)
            root_squared = Mul(root, root)
            square = Mul(x, x)
            root_of_square = Sqrt(square)
        }""",
        inputs={"x": [-3, 0.25, 9, 150, -0.5]},
    )


@suite.add
def cast_chain_through_integer(rng: Generator) -> Case:
    """A Cast to an integer drops the fraction even when another Cast follows it."""
    return Case(
        """
        (float[6] x) => (float[6] whole, bool[6] nonzero) {
            wide = Cast<to=7>(x)
            whole = Cast<to=1>(wide)
            narrow = Cast<to=5>(x)
            nonzero = Cast<to=9>(narrow)
        }""",
        inputs={"x": [0.375, -0.25, 3.125, -41.25, 0, 1]},
        formula=lambda x: [np.trunc(x), np.trunc(x) != 0],
        engines=(run_reference,),  # ONNX Runtime skips the integer step before bool.
    )


@suite.add
def integer_division_truncates(rng: Generator) -> Case:
    """Integer Div rounds toward zero: it is no shift, and does not distribute over a sum."""
    return Case(
        """
        (int32[7] x, int32[7] y) => (int32[7] eighth, int32[7] snapped, int32[7] mixed)
        <int32 eight = {8}> {
            eighth = Div(x, eight)
            snapped = Mul(eighth, eight)
            scaled = Mul(x, eight)
            sum = Add(scaled, y)
            mixed = Div(sum, eight)
        }""",
        inputs={"x": [-17, -8, -1, 0, 5, 23, -63], "y": [3, -2, 7, -9, -1, -12, 20]},
    )


# Folding into pools, convolutions and matrix products


@suite.add
def zero_pad_before_max_pool(rng: Generator) -> Case:
    """Zeros added by Pad take part in a later MaxPool, unlike the pool's own padding."""
    return Case(
        """
        (float[1,2,5,6] x) => (float[1,2,3,3] y) <int64[8] pads = {0,0,1,0, 0,0,1,2}> {
            padded = Pad(x, pads)
            y = MaxPool<kernel_shape=[3,3], strides=[2,2]>(padded)
        }""",
        inputs={"x": -1 - rng.random((1, 2, 5, 6))},
    )


@suite.add
def batch_norm_with_shared_conv_weights(rng: Generator) -> Case:
    """Folding BatchNormalization into one Conv leaves other users of its weights unchanged."""
    return Case(
        """
        (float[1,3,5,5] p, float[1,3,5,5] q) => (float[1,4,3,3] first, float[1,4,3,3] second,
                                                 float[1,4,2,2] plain) {
            cp = Conv(p, w, b)
            first = BatchNormalization(cp, scale1, shift1, mean1, var1)
            cq = Conv(q, w, b)
            second = BatchNormalization<epsilon=0.25>(cq, scale2, shift2, mean2, var2)
            plain = Conv<strides=[2,2]>(q, w, b)
        }""",
        constants={"w": normal(rng, 4, 3, 3, 3), "b": normal(rng, 4)}
        | batch_norm_constants(rng, 4, "1")
        | batch_norm_constants(rng, 4, "2"),
    )


@suite.add
def transposes_around_gemm(rng: Generator) -> Case:
    """Only a Transpose that swaps the two axes may flip a Gemm's transposition flags."""
    return Case("""
        (float[5,5] a, float[5,5] b, float[5] c) => (float[5,5] kept, float[5,5] flipped) {
            same = Transpose<perm=[0,1]>(b)
            kept = Gemm<alpha=0.5>(a, same, c)
            swapped = Transpose(a)
            product = Gemm<transA=1, beta=2.0>(swapped, b, c)
            flipped = Transpose<perm=[1,0]>(product)
        }""")


# Fusion


@suite.add
def fusible_intermediates_are_outputs(rng: Generator) -> Case:
    """Values inside a fusible MatMul, bias and GELU diamond are still produced as outputs."""
    return Case(
        """
        (float[3,6] x) => (float[3,7] y, float[3,7] gate, float[3,7] product)
        <float root2 = {1.4142135}, float one = {1.0}, float half = {0.5}> {
            product = MatMul(x, w)
            h = Add(product, b)
            scaled = Div(h, root2)
            erf = Erf(scaled)
            gate = Add(erf, one)
            gated = Mul(h, gate)
            y = Mul(gated, half)
        }""",
        constants={"w": normal(rng, 6, 7), "b": normal(rng, 7)},
    )


@suite.add
def layer_norm_lookalike(rng: Generator) -> Case:
    """Row statistics taken with keepdims=0 broadcast along columns, so this is no layer norm."""
    return Case(
        """
        (float[6,6] x) => (float[6,6] y) <float two = {2.0}, float epsilon = {0.001}> {
            mean = ReduceMean<axes=[-1], keepdims=0>(x)
            centered = Sub(x, mean)
            square = Pow(centered, two)
            var = ReduceMean<axes=[-1], keepdims=0>(square)
            padded = Add(var, epsilon)
            deviation = Sqrt(padded)
            unit = Div(centered, deviation)
            scaled = Mul(unit, gain)
            y = Add(scaled, bias)
        }""",
        constants={"gain": normal(rng, 6), "bias": normal(rng, 6)},
        opset=17,
    )


@suite.add
def attention_softmax_over_queries(rng: Generator) -> Case:
    """An attention-shaped graph keeps its own scale and its Softmax over the query axis."""
    return Case("""
        (float[1,2,6,4] q, float[1,2,6,4] k, float[1,2,6,4] v) => (float[1,2,6,4] y)
        <float scale = {0.8}> {
            kt = Transpose<perm=[0,1,3,2]>(k)
            scores = MatMul(q, kt)
            scaled = Mul(scores, scale)
            weights = Softmax<axis=-2>(scaled)
            y = MatMul(weights, v)
        }""")


@suite.add
def attention_fully_masked_row(rng: Generator) -> Case:
    """A row whose scores are all replaced by one finite value averages V: not NaN, not zero."""
    return Case(
        """
        (float[2,4,8] q, float[2,8,5] kt, float[2,5,8] v, bool[4,5] keep) => (float[2,4,8] y)
        <float fill = {-1e30}> {
            scores = MatMul(q, kt)
            masked = Where(keep, scores, fill)
            weights = Softmax(masked)
            y = MatMul(weights, v)
        }""",
        inputs={"keep": np.tri(4, 5, k=-1)},
    )
