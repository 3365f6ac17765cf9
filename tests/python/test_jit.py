"""What `jit` takes and returns, and when it compiles."""

import copy
import gc
import weakref
from collections import OrderedDict, namedtuple

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plait
import plait.numpy as pnp

X = np.arange(6, dtype=np.float32).reshape(2, 3)
Pair = namedtuple("Pair", "first second")


@plait.jit
def double(x):
    """Twice x."""
    return x * 2


def test_containers_keep_their_types_and_order():
    tree = {"b": [X, None, "text"], "a": Pair(X[0], OrderedDict(z=X, y=(X,)))}
    result = plait.jit(lambda t: t)(tree)
    assert repr(result) == repr(tree)


def test_it_compiles_once_for_each_signature():
    f = plait.jit(lambda x, k: x * k)
    for x, k in [(X, 1.0), (X + 1, 2.0), (X.astype(int), 1.0), (X[0], 1.0), (X, 1), (X, 3)]:
        assert_array_equal(f(x, k), x * k, strict=True)
    assert f.cache_size() == 4


@pytest.mark.parametrize("x", [2, 2.5, np.float32(2), np.array(2, np.int8), np.array([2.0])])
def test_scalars_come_back_as_numpy_gives_them(x):
    assert repr(double(x)) == repr(x * 2)


def test_keywords_are_matched_by_name():
    f = plait.jit(lambda a, b: a - b)
    assert [f(a=3, b=1), f(b=3, a=1), f(3, b=1)] == [2, -2, 2]


def test_a_static_argument_is_static_by_position_and_by_name():
    f = plait.jit(lambda x, axis: x.sum(axis) if axis else x, static_argnums=1)
    assert_array_equal(f(X, -1), X.sum(-1))
    assert_array_equal(f(X, -2), X.sum(-2))
    assert_array_equal(f(X, axis=0), X)


def test_equal_static_values_of_other_types_or_signs_differ():
    f = plait.jit(lambda value: repr(value), static_argnames="value")
    values = [0, 0.0, -0.0, False, (0.0,), (-0.0,), np.float32(0), np.float32(-0.0)]
    assert [f(value) for value in values] == [repr(value) for value in values]


def test_one_compilation_serves_all_sizes_of_a_symbolic_axis():
    def center(x, y):
        return x - (x * y[:, None]).sum(0) / max(x.shape[1], 1), x.shape[0] * 2

    f = plait.jit(center, symbolic={"x": {0: "n"}, 1: ("n",)})
    for n in (0, 1, 2, 37):
        x, y = np.ones((n, 3)), np.arange(n) * 3.0
        np.testing.assert_equal(f(x, y=y), center(x, y))
    assert f.cache_size() == 1
    with pytest.raises(plait.Error, match="'n' is 2 on axis 0 of input 'x', but 3"):
        f(np.ones((2, 3)), np.ones(3))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"static_argnames": "y"}, "no argument 'y'"),
        ({"static_argnums": 1}, "no argument 1"),
        ({"symbolic": {"x": "n"}}, "symbolic axes are given as"),
        ({"symbolic": {"x": {2: "n"}}}, "'x' has 2 axes"),
        ({"symbolic": {"x": ["n"]}, "static_argnums": 0}, "both static and symbolic"),
        ({"target": "tpu"}, "target must be one of 'cpu', 'cuda'"),
        ({"threads": 0}, "at least 1 thread"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(plait.Error, match=message):
        plait.jit(lambda x: x, **options)(X)


def test_a_symbolic_size_computes_with_floats():
    def scale(x):
        n = x.shape[0]
        return x * (1 / n) * (n * 0.5) * n**-0.5, np.sqrt(n), np.prod(x.shape)

    np.testing.assert_equal(plait.jit(scale, symbolic={0: ["n"]})(np.ones(4)), scale(np.ones(4)))


def test_a_jitted_function_becomes_part_of_the_one_that_calls_it():
    inner = plait.jit(lambda x: x + 1)
    assert_array_equal(plait.jit(lambda x: inner(inner(x)))(X), X + 2)
    assert inner.cache_size() == 0


def unaligned(x):
    buffer = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    buffer[...] = x
    return buffer


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda x: np.repeat(x, 2, 1)[:, ::2],
    "unaligned": unaligned,
    "swapped": lambda x: x.astype(">f4"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_updated_and_written(layout):
    x, out = LAYOUTS[layout](X), LAYOUTS[layout](X)
    assert double(x, out=out) is out
    assert_array_equal(out, X * 2)
    plait.jit(lambda x: x.__iadd__(1))(x)
    assert_array_equal(x, X + 1)


def test_read_only_inputs_work():
    assert_array_equal(double(np.broadcast_to(X[0], (2, 3))), [X[0] * 2] * 2)


def test_bfloat16_goes_in_and_out():
    x = X.astype(ml_dtypes.bfloat16)
    assert_array_equal(plait.jit(lambda x: x + x)(x), x + x, strict=True)


@pytest.mark.parametrize("size", [3, 100_000])
def test_results_own_their_memory_and_survive_the_next_call(size):
    f, x = plait.jit(lambda x: (x, x, x + 1)), np.zeros(size)
    first, second = f(x), f(x + 5)
    arrays = [x, *first, *second]
    assert all(array.flags.owndata and array.flags.writeable for array in arrays)
    assert len({array.ctypes.data for array in arrays}) == len(arrays)
    assert_array_equal(first, [x, x, x + 1])


def test_the_block_of_a_freed_result_is_reused():
    x = np.zeros(100_001)
    address = double(x).ctypes.data
    others = [np.zeros_like(x) for _ in range(3)]
    assert address not in [other.ctypes.data for other in others]
    assert double(x).ctypes.data == address


def test_a_large_result_can_be_resized():
    result = double(np.ones(100_000))
    result.resize(200_000, refcheck=False)
    assert result.sum() == 200_000


def test_out_may_overlap_an_input():
    x = np.arange(5000.0)
    plait.jit(lambda x: x[::-1] + 1)(x, out=x)
    assert_array_equal(x, np.arange(5000.0)[::-1] + 1)


@pytest.mark.parametrize(
    "out, message",
    [
        (X.astype(int), r"must have f32\[2, 3\]"),
        (X[0].copy(), r"not f32\[3\]"),
        (np.broadcast_to(X, X.shape), "writeable"),
        ((X, X), "must have 1 array"),
        (0, "writeable array"),
    ],
)
def test_a_wrong_out_is_refused(out, message):
    with pytest.raises(plait.Error, match=message):
        double(X, out=out)


def add_in_place(a, b):
    a += b
    a += b
    return a


def test_a_mutated_argument_is_mutated_for_the_caller():
    a = X.copy()
    assert plait.jit(add_in_place)(a, X) is a
    assert_array_equal(a, X * 3)


def test_a_reshape_is_a_view_only_where_it_is_in_numpy():
    def clear(x):
        x.reshape(-1)[0] = -1

    f = plait.jit(clear)
    for order in "CF":
        x, expected = X.copy(order), X.copy(order)
        f(x), clear(expected)
        assert_array_equal(x, expected)


def test_a_mutated_argument_must_not_overlap_another():
    a = np.arange(5.0)
    with pytest.raises(plait.Error, match="'a' is written to and shares memory with 'b'"):
        plait.jit(add_in_place)(a[1:], a[:-1])
    assert_array_equal(a, np.arange(5.0))


def test_a_mutated_argument_must_not_overlap_a_captured_array():
    w = X.copy()
    with pytest.raises(plait.Error, match="shares memory with an array that the function reaches"):
        plait.jit(lambda a: add_in_place(a, w))(w)


def test_interleaved_arguments_do_not_overlap():
    a = X.copy()
    plait.jit(add_in_place)(a[:, 0], a[:, 1])
    assert_array_equal(a[:, 0], X[:, 0] + 2 * X[:, 1])


def test_an_operation_may_write_over_its_operand():
    a = np.arange(5.0)
    pnp.add(a[1:], a[:-1], out=a[1:])
    assert_array_equal(a, [0, 1, 3, 5, 7])


def test_a_read_only_argument_is_not_mutated():
    with pytest.raises(plait.Error, match="'a' is updated in place, but the array is read-only"):
        plait.jit(add_in_place)(np.broadcast_to(X, X.shape), X)


def test_rebinding_an_item_of_an_argument_is_refused():
    with pytest.raises(plait.Error, match="changes the items of a list or dict"):
        plait.jit(lambda state: state.update(w=state["w"] + 1))({"w": X})


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda x: x @ x, r"f32\[2, 3\]"),
        (lambda x: x if x.sum() > 0 else -x, "plait.cond"),
        (lambda x: x if x.shape[0] > 1 else -x, "leave that axis out of `symbolic`"),
    ],
)
def test_an_error_names_the_users_line(function, message):
    symbolic = {0: ["n"]} if "symbolic" in message else None
    with pytest.raises(plait.Error, match=message) as caught:
        plait.jit(function, symbolic=symbolic)(X)
    assert str(caught.value).startswith(f"{__file__}:{function.__code__.co_firstlineno}: ")
    assert_array_equal(double(X), X * 2)


def test_an_index_out_of_range_names_the_users_line():
    def pick(x, i):
        return x[i]

    with pytest.raises(plait.Error, match=rf"test_jit.py:{pick.__code__.co_firstlineno + 1}.* 7 "):
        plait.jit(pick)(X, np.array([7]))


def test_an_array_that_leaves_its_trace_is_refused():
    kept = []
    plait.jit(lambda x: kept.append(x))(X)
    for use in (lambda: kept[0] + 1, lambda: double(kept[0]), plait.jit(lambda: kept[0] + 1)):
        with pytest.raises(plait.Error, match="after its trace has ended"):
            use()


def test_an_array_of_an_outer_trace_is_refused():
    with pytest.raises(plait.Error, match="another trace"):
        plait.trace(lambda x: plait.trace(lambda y: x + y, X), X)


def endless_list():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "argument, message",
    [
        (X.astype(complex), "complex128 is not supported"),
        (2**70, "object is not supported"),
        (np.ma.array(X), "MaskedArray"),
        (endless_list(), "nested more than"),
        (object(), "cannot return a object"),
    ],
    ids=range(5),
)
def test_what_cannot_be_traced_is_refused(argument, message):
    with pytest.raises(plait.Error, match=message):
        plait.jit(lambda x: x)(argument)


def test_trace_prints_the_ir_with_the_arguments_names():
    text = str(plait.trace(lambda state: pnp.tanh(state["w"]), {"w": X}))
    assert "plait.tanh" in text
    assert '"state.w"' in text


def test_it_looks_like_the_function():
    assert (double.__name__, double.__doc__) == ("double", "Twice x.")
    assert copy.deepcopy(double) is double


def test_an_object_that_holds_its_own_compiled_method_is_collected():
    class Layer:
        def __init__(self):
            self.scale, self.call = 2, plait.jit(self.forward)

        def forward(self, x):
            return x * self.scale

    layer = Layer()
    layer.call(X)
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None
