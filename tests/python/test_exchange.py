"""The arrays of other libraries, through DLPack on the host."""

import gc
import weakref

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import plait

X = np.arange(12, dtype=np.float32).reshape(3, 4)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack_device__, self.array = array.__dlpack_device__, array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class BeforeVersions(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def address(array):
    return np.asarray(plait.Tensor(array)).ctypes.data


def add_one(x):
    x += 1


@pytest.fixture(scope="module")
def twice():
    return plait.compile(plait.trace(lambda x: x * 2, X))


@pytest.mark.parametrize("make", [torch.from_numpy, jnp.asarray, OnlyDLPack, BeforeVersions])
def test_a_model_and_a_function_take_them(twice, make):
    assert_array_equal(twice(make(X))[0], X * 2, strict=True)
    assert_array_equal(plait.jit(lambda x: x.T - 1)(make(X)), X.T - 1, strict=True)


def test_inputs_are_not_copied():
    ours, theirs = torch.ones(3, 4).T, jnp.ones(64)
    assert address(ours) == ours.data_ptr()
    assert address(theirs) == theirs.unsafe_buffer_pointer()


def test_results_are_not_copied():
    result = plait.jit(lambda x: x * 2)(np.ones(1 << 14, np.float32))
    assert torch.from_dlpack(result).data_ptr() == result.ctypes.data
    assert jnp.from_dlpack(result).unsafe_buffer_pointer() == result.ctypes.data


def test_bf16_crosses_both_ways():
    result = plait.jit(lambda x: x * 2)(torch.tensor([1.5, -3], dtype=torch.bfloat16))
    assert result.dtype == ml_dtypes.bfloat16
    back = torch.from_dlpack(plait.Tensor(result))
    assert (back.tolist(), back.data_ptr()) == ([3, -6], result.ctypes.data)


def unaligned(x):
    array = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    array[...] = x
    return array


@pytest.mark.parametrize(
    "given",
    [
        torch.arange(12.0).reshape(4, 3).T,
        torch.arange(40.0).reshape(4, 10)[1:, 1::2][:, 1:],
        torch.arange(4.0).expand(3, 4),
        OnlyDLPack(X[::-1, ::-1]),
        OnlyDLPack(unaligned(X)),
    ],
)
def test_any_layout_gives_the_right_answer(twice, given):
    assert_array_equal(twice(given)[0], np.from_dlpack(given) * 2)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_tensors_cross(shape):
    assert_array_equal(plait.jit(lambda x: x + 1)(torch.ones(shape)), np.full(shape, 2))


def test_out_is_written_and_returned(twice):
    out = torch.zeros(4, 3).T
    assert twice(X, out=[out])[0] is out
    assert_array_equal(out, X * 2)


def test_a_model_updates_a_tensor_in_place():
    state = torch.zeros(3, 4)
    plait.compile(plait.trace(add_one, X))(state)
    assert_array_equal(state, np.ones((3, 4)))


def test_an_array_of_jax_is_never_written(twice):
    frozen = jnp.asarray(X)
    with pytest.raises(plait.Error, match="read-only"):
        plait.compile(plait.trace(add_one, X))(frozen)
    with pytest.raises(plait.Error, match="writeable"):
        twice(X, out=[frozen])


def test_what_dlpack_would_misread_is_refused():
    negated = torch.tensor([1 + 2j]).conj().imag
    with pytest.raises(plait.Error, match="resolve_neg"):
        plait.jit(lambda x: x + 1)(negated)
    with pytest.raises(plait.Error, match="no element type"):
        plait.jit(lambda x: x + 1)(torch.tensor([1j]))


@pytest.mark.parametrize("consume", [torch.from_dlpack, np.from_dlpack, plait.Tensor.__dlpack__])
def test_the_elements_live_just_as_long_as_their_last_user(consume):
    array = X.copy()
    alive, user = weakref.ref(array), consume(plait.Tensor(array))
    del array
    gc.collect()
    assert alive() is not None
    del user
    assert alive() is None
