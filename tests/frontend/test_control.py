"""Control flow, sequences and sizes that depend on data. One compilation serves all inputs."""

import numpy as np
import pytest

import plait
from tests.frontend.peer import assert_matches, floats, parse, run_onnxruntime
from tests.harness import assert_close

YES, NO = np.array(True), np.array(False)
VECTORS = [{"x": np.float32(x)} for x in ([1, -2, 3, 0, 4], [-1, -1], [5])]
CONSTANTS = """<float zero = {0}, float limit = {20}, int64 none = {0}, int64 one = {1},
    int64[1] first = {0}, int64[1] last = {-1}, int64[1] single = {1}, bool yes = {1}>"""

MODELS = {
    "nonzero_feeds_arithmetic": """
        positive = Greater(x, zero) at = NonZero(positive) rows = Transpose(at)
        picked = GatherND(x, rows) doubled = Add(picked, picked)
        again = NonZero(positive) places = Transpose(again) y = ScatterND(x, places, doubled)""",
    "a_slice_of_what_may_be_empty": """
        positive = Greater(x, zero) kept = Compress(x, positive) n = Shape(x)
        y = Slice(kept, single, n)""",
    "a_range_up_to_a_value": """
        top = ReduceMax<keepdims = 0>(x) step = Constant<value_float = 0.5>()
        y = Range(zero, top, step)""",
    "a_shape_that_is_partly_data": """
        size = Abs(x) top = ReduceMax(size) n = Cast<to = 7>(top) m = Shape(x)
        shape = Concat<axis = 0>(n, m) all = Expand(x, shape)
        other = Concat<axis = 0>(last, n, single) y = Reshape(all, other)""",
    "pads_from_data": """
        low = Slice(x, first, single) n = Cast<to = 7>(low) pads = Concat<axis = 0>(n, single)
        y = Pad(x, pads)""",
    "branches_of_different_sizes": """
        total = ReduceSum<keepdims = 0>(x) c = Greater(total, zero)
        z = If(c)<then_branch = a () => (float[?] t) { t = Concat<axis = 0>(x, x) },
                  else_branch = b () => (float[?] e) { e = Slice(x, first, single) }>
        y = Neg(z)""",
    "a_branch_that_takes_its_size_from_data": """
        total = ReduceSum<keepdims = 0>(x) c = Greater(total, zero)
        y = If(c)<then_branch = a () => (float[?] t) { p = Greater(x, zero) t = Compress(x, p) },
                  else_branch = b () => (float[?] e) { e = Unique(x) }>""",
    "branches_with_sequences_of_different_lengths": """
        total = ReduceSum<keepdims = 0>(x) c = Greater(total, zero)
        s = If(c)<then_branch = a () => (seq(float[?]) t) { t = SequenceConstruct(x, x, x) },
                  else_branch = b () => (seq(float[?]) e) { e = SequenceConstruct(x) }>
        y = ConcatFromSequence<axis = 1, new_axis = 1>(s)""",
    "an_optional_that_a_branch_fills": """
        total = ReduceSum<keepdims = 0>(x) c = Greater(total, zero)
        o = If(c)<then_branch = a () => (optional(float[?]) t) { t = Optional(x) },
                  else_branch = b () => (optional(float[?]) e) {
                      e = Optional<type: type_proto = float[?]>() }>
        has = OptionalHasElement(o)
        y = If(has)<then_branch = a () => (float[?] u) { u = OptionalGetElement(o) },
                    else_branch = b () => (float[?] v) { v = Neg(x) }>""",
    "a_loop_that_data_ends": """
        size = Abs(x) total = ReduceSum<keepdims = 0>(size) small = Less(total, limit)
        end, y = Loop("", small, size)<body = b (int64 i, bool c, float[?] v)
                => (bool go, float[?] w, float[?] out) {
            w = Add(v, v) sum = ReduceSum<keepdims = 0>(w) go = Less(sum, limit) out = Neg(w) }>""",
    "a_loop_that_slices_by_its_counter": """
        n = Size(x) start = Slice(x, first, single)
        end, y = Loop(n, yes, start)<body = b (int64 i, bool c, float[1] v)
                => (bool go, float[1] w, float[1] out) {
            go = Identity(c) from = Unsqueeze(i, first) to = Add(from, single)
            item = Slice(x, from, to) w = Add(v, item) out = Identity(w) }>""",
    "a_loop_that_appends_to_a_sequence": """
        n = Size(x) items = SplitToSequence(x) empty = SequenceEmpty()
        all = Loop(n, yes, empty)<body = b (int64 i, bool c, seq(float[1]) s)
                => (bool go, seq(float[1]) t) {
            go = Identity(c) item = SequenceAt(items, i) minus = Neg(item)
            r = SequenceInsert(s, item) t = SequenceInsert(r, minus) }>
        y = ConcatFromSequence<axis = 0>(all)""",
    "a_loop_whose_value_grows": """
        n = Constant<value_int = 3>()
        y = Loop(n, yes, x)<body = b (int64 i, bool c, float[?] v) => (bool go, float[?] w) {
            go = Identity(c) minus = Neg(v) w = Concat<axis = 0>(v, minus) }>""",
    "loops_within_loops": """
        n = Size(x)
        y = Loop(n, yes, x)<body = b (int64 i, bool c, float[?] v) => (bool go, float[?] w) {
            go = Identity(c)
            w = Loop(i, yes, v)<body = d (int64 j, bool e, float[?] p) => (bool on, float[?] q) {
                on = Identity(e) item = Gather(x, j) q = Add(p, item) }> }>""",
    "a_scan_backwards_along_another_axis": """
        row = Unsqueeze(x, first) minus = Neg(row) two = Concat<axis = 0>(row, minus)
        start = ReduceSum<keepdims = 0>(two, single)
        end, y = Scan(start, two)<num_scan_inputs = 1, scan_input_axes = [1],
                scan_input_directions = [1], scan_output_axes = [-1],
                body = b (float[2] v, float[2] item) => (float[2] w, float[2] out) {
            w = Mul(v, item) out = Add(w, item) }>""",
    "a_map_over_a_sequence": """
        items = SplitToSequence(x)
        all = SequenceMap(items, x)<body = b (float[1] item, float[?] v) => (float[?] w) {
            w = Mul(item, v) }>
        y = ConcatFromSequence<axis = 0>(all)""",
}


def model_of(body):
    model = parse(f"(float[n] x) => (float[?] y) {CONSTANTS} {{ {body} }}")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


@pytest.mark.parametrize("name", MODELS)
def test_matches_onnxruntime(name):
    assert_matches(model_of(MODELS[name]), *VECTORS)


@pytest.mark.parametrize("name", ["nonzero_feeds_arithmetic", "a_loop_that_data_ends"])
def test_matches_on_each_back_end(tool, name):
    model = model_of(MODELS[name])
    assert_close(tool.run(model, VECTORS[0]), run_onnxruntime(model, VECTORS[0]))


GROWING = parse("""(int64 n, float[2] x) => (float[?] y) <bool yes = {1}> {
    y = Loop(n, yes, x)<body = b (int64 i, bool c, float[?] v) => (bool go, float[?] w) {
        go = Identity(c) w = Concat<axis = 0>(v, x) }> }""")


def test_a_loop_that_must_be_unrolled_asks_for_its_length():
    with pytest.raises(plait.Error, match="needs the value of the input 'n'"):
        plait.compile(GROWING.SerializeToString())
    session = plait.InferenceSession(GROWING.SerializeToString())
    [y] = session.run(None, {"n": np.array(2), "x": np.float32([1, 2])})
    assert y.tolist() == [1, 2] * 3


def test_a_shape_input_that_a_window_needs_is_asked_for():
    model = parse("""(float[1, 1, 8] x, float[3] flat, int64[3] shape) => (float[1, 1, 6] y) {
        w = Reshape(flat, shape) y = Conv(x, w) }""")
    with pytest.raises(plait.Error, match="needs the value of the input 'shape'"):
        plait.compile(model.SerializeToString())


@pytest.mark.parametrize("shape", [[4, 2], [-1, -1], [-2, -3], [2**50, 0]])
def test_a_shape_that_does_not_fit_fails_the_run(shape):
    model = parse("(float[2, 3] x, int64[2] shape) => (float[?, ?] y) { y = Reshape(x, shape) }")
    with pytest.raises(plait.Error):
        plait.compile(model.SerializeToString())(floats(2, 3), np.array(shape))


MERGED = parse("""
    (float[b, n, 4] x, float[b, m, 4] source, float[b, p, 4] past, float[b, s, 4] cross,
     bool[1] cached) => (float[b, n, 4] y, float[b, t, 4] present, float[b, u, 4] kept) {
    y, present, kept = If(cached)<
        then_branch = later () => (float[?, ?, 4] a, float[?, ?, 4] all, float[?, ?, 4] nothing) {
            all = Concat<axis = 1>(past, x)
            both = Concat<axis = 1>(all, cross)
            a = com.microsoft.MultiHeadAttention<num_heads = 2>(x, both, both)
            nothing = Constant<value = float[0, 1, 4] {}>() },
        else_branch = prompt () => (float[?, ?, 4] c, float[?, ?, 4] own, float[?, ?, 4] encoded) {
            own = Identity(x) encoded = Tanh(source)
            two = Concat<axis = 1>(x, encoded)
            c = com.microsoft.MultiHeadAttention<num_heads = 2>(x, two, two) }>
}""")


def test_a_merged_decoder_starts_from_empty_caches():
    def feed(length, past, cross, cached):
        sizes = {"x": length, "source": 6, "past": past, "cross": cross}
        return {k: floats(2, n, 4) for k, n in sizes.items()} | {"cached": np.array([cached])}

    assert_matches(MERGED, feed(3, 0, 0, False), feed(1, 3, 6, True), feed(2, 0, 6, True))
