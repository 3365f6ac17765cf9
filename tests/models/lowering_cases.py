"""Small models that careless layout, indexing or code generation gets wrong."""

import numpy as np
from numpy.random import Generator

from tests.models.cases import Case, Outputs, Suite, normal, run_onnxruntime, run_reference

suite = Suite()


def softmax(x: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """Normalize exponentials jointly over the given axes."""
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


# Layout and memory planning


@suite.add
def spatial_transpose_between_convs(rng: Generator) -> Case:
    """A Transpose of height and width keeps its meaning when the convolutions change layout."""
    return Case(
        """
        (float[1,8,4,7] x) => (float[1,8,5,4] y, float[1,5] rows) <int64[2] axes = {1,-1}> {
            first = Conv(x, w1)
            turned = Transpose<perm=[0,1,3,2]>(first)
            y = Conv(turned, w2)
            rows = ReduceMax<keepdims=0>(y, axes)
        }""",
        constants={"w1": normal(rng, 16, 8, 1, 1) / 4, "w2": normal(rng, 8, 16, 3, 1) / 4},
    )


@suite.add
def view_outlives_its_source(rng: Generator) -> Case:
    """A buffer is not reused while a reshaped view of it still has a reader."""
    return Case("""
        (float[4,4] x, float[4,4] w) => (float[2,8] y) <int64[2] shape = {2,8}> {
            a = MatMul(x, w)
            early = Reshape(a, shape)
            b = Softmax(a)
            c = MatMul(b, w)
            d = MatMul(c, b)
            e = MatMul(d, c)
            late = Reshape(e, shape)
            y = Sub(early, late)
        }""")


@suite.add
def outputs_that_need_no_computation(rng: Generator) -> Case:
    """An input, a view of it, a constant and one value under two names are all returned."""
    return Case("""
        (float[2,3] x) => (float[2,3] left, float[2,3] x, float[1,6] flat, float[2] fixed,
                           float[2,3] right) {
            fixed = Constant<value=float[2] {4.0, -1.5}>()
            flat = Flatten<axis=0>(x)
            negated = Neg(x)
            left = Identity(negated)
            right = Identity(negated)
        }""")


# Indexing and degenerate shapes


@suite.add
def slice_with_negative_steps(rng: Generator) -> Case:
    """Backward slices include their start, exclude their end, and clamp both."""
    return Case("""
        (float[4,11] x) => (float[4,3] strided, float[4,11] mirrored, float[4,0] empty)
        <int64[1] last = {-1}, int64[1] two = {2}, int64[1] eight = {8}, int64[1] far = {99},
         int64[1] lowest = {-9223372036854775808}, int64[1] back2 = {-2}> {
            strided = Slice(x, eight, two, last, back2)
            mirrored = Slice(x, far, lowest, last, last)
            empty = Slice(x, two, eight, last, last)
        }""")


@suite.add
def gather_negative_and_scalar_indices(rng: Generator) -> Case:
    """Negative axes and indices count from the end, and a rank-0 index removes only its axis."""
    return Case(
        """
        (float[1,3,5] x, int64[2,2] indices) => (float[1,3,2,2] picked, float[1,5] row,
                                                 int64 width) <int64 last = {-1}> {
            picked = Gather<axis=-1>(x, indices)
            row = Gather<axis=-2>(x, last)
            shape = Shape(x)
            width = Gather(shape, last)
        }""",
        inputs={"indices": [[-5, 4], [-2, 1]]},
    )


@suite.add
def reductions_over_empty_axis(rng: Generator) -> Case:
    """Contracting or reducing an axis of size zero writes the operation's neutral element."""
    return Case(
        """
        (float[3,0] a, float[0,5] b, float[5] c) => (float[3,5] affine, float[3] sum,
                                                     float[3] prod) <int64[1] axes = {1}> {
            product = MatMul(a, b)
            affine = Add(product, c)
            sum = ReduceSum<keepdims=0>(a, axes)
            prod = ReduceProd<keepdims=0>(a, axes)
        }""",
        formula=lambda a, b, c: [a @ b + c, a.sum(1), a.prod(1)],
    )


# Operator semantics


@suite.add
def pool_ceil_mode_last_window(rng: Generator) -> Case:
    """ceil_mode keeps a partial last window, but not one that starts in the end padding."""
    return Case(
        """
        (float[1,2,5,6] x) => (float[1,2,2,3] mean, float[1,2,2,3] peak) {
            mean = AveragePool<kernel_shape=[3,3], strides=[3,2], pads=[1,0,1,0], ceil_mode=1>(x)
            peak = MaxPool<kernel_shape=[3,3], strides=[3,2], pads=[1,0,1,0], ceil_mode=1>(x)
        }""",
        opset=22,
        formula=lambda x: [
            np.block(
                [
                    [pool(x[..., rows, j : j + 3], (2, 3), keepdims=True) for j in (0, 2, 4)]
                    for rows in (slice(0, 2), slice(2, 5))
                ]
            )
            for pool in (np.mean, np.max)
        ],
    )


@suite.add
def resize_nearest_ties(rng: Generator) -> Case:
    """Each nearest_mode picks its own source pixel when the coordinate falls between two."""
    return Case("""
        (float[1,1,4,6] x) => (float[1,1,2,3] down, float[1,1,2,3] up, float[1,1,3,4] corner)
        <float[4] halves = {1.0, 1.0, 0.5, 0.5}, float[4] most = {1.0, 1.0, 0.75, 0.75}> {
            down = Resize(x, "", halves)
            up = Resize<nearest_mode="round_prefer_ceil">(x, "", halves)
            corner = Resize<nearest_mode="ceil",
                            coordinate_transformation_mode="asymmetric">(x, "", most)
        }""")


@suite.add
def softmax_before_opset_13(rng: Generator) -> Case:
    """Before opset 13, Softmax normalizes jointly over its axis and all later ones."""
    return Case(
        """
        (float[2,3,2,5] x) => (float[2,3,2,5] y) {
            y = Softmax<axis=2>(x)
        }""",
        opset=12,
        formula=lambda x: [softmax(x, (2, 3))],
        engines=(run_onnxruntime,),  # The reference applies the opset 13 rule.
    )


# Numerics and code generation


@suite.add
def layer_norm_with_large_mean(rng: Generator) -> Case:
    """The variance stays accurate when the mean is far larger than the spread."""

    def formula(x: np.ndarray, gain: np.ndarray) -> Outputs:
        centered = x - x.mean(-1, np.float64, keepdims=True)
        unit = centered / np.sqrt(centered.var(-1, keepdims=True) + 1e-5)
        return [(unit * gain).astype(np.float32)]

    return Case(
        """
        (float[3,16] x, float[16] gain) => (float[3,16] y) {
            y = LayerNormalization(x, gain)
        }""",
        inputs={"x": 3000 + rng.integers(-32, 33, (3, 16)) / 4},
        formula=formula,
        engines=(run_reference,),  # ONNX Runtime loses precision here.
    )


@suite.add
def half_mean_accumulated_in_float(rng: Generator) -> Case:
    """A reduction wrapped in Casts accumulates in float32, where this sum cannot overflow."""
    return Case(
        """
        (float16[2,3001] x) => (float16[2,1] y) <int64[1] axes = {-1}> {
            wide = Cast<to=1>(x)
            mean = ReduceMean(wide, axes)
            y = Cast<to=10>(mean)
        }""",
        inputs={"x": rng.uniform(20, 40, (2, 3001))},
    )


@suite.add
def reductions_ignore_unused_lanes(rng: Generator) -> Case:
    """Lanes past the end of a row of prime length contribute nothing, and its tail counts."""
    x = rng.integers(10, 100, (3, 67))
    x[0, -1], x[1, -2] = 3, 2
    return Case(
        """
        (int8[3,67] x, float[3,37] f) => (int8[3,1] least, int64[3,1] position, float[3,1] peak,
                                          float[3,37] soft) <int64[1] axes = {1}> {
            least = ReduceMin(x, axes)
            position = ArgMin<axis=1>(x)
            peak = ReduceMax(f, axes)
            soft = Softmax(f)
        }""",
        inputs={"x": x, "f": -200 - 3 * rng.random((3, 37))},
    )


@suite.add
def branch_decided_by_an_input(rng: Generator) -> Case:
    """An If whose condition is known only at run time reads the values around it."""
    return Case(
        """
        (float[2,3] x, bool flag) => (float[2,3] y) <float[3] w = {1, 2, 3}> {
            shifted = Add(x, w)
            picked = If(flag) <
                then_branch = yes () => (float[2,3] a) { a = Mul(shifted, w) },
                else_branch = no () => (float[2,3] b) { b = Sub(x, w) }>
            y = Add(picked, w)
        }""",
        inputs={"flag": False},
    )


@suite.add
def top_k_keeps_ties_in_order(rng: Generator) -> Case:
    """Of equal elements, TopK gives the earlier first, from either end."""
    return Case(
        """
        (float[5,37] x) => (float[5,3] most, int64[5,3] where, float[3,37] least, int64[3,37] at)
                <int64[1] k = {3}> {
            most, where = TopK(x, k)
            least, at = TopK<axis=0, largest=0>(x, k)
        }""",
        inputs={"x": rng.integers(0, 9, (5, 37))},
    )
