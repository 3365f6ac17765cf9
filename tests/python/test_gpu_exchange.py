"""DLPack on the emulated GPU, whose streams do their work only when they are waited for."""

import asyncio
import ctypes
import functools
import multiprocessing
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plait
from tests.harness import BACKENDS, ROOT, Tool

X = np.arange(12, dtype=np.float32).reshape(3, 4)
CUDA = (2, 0)

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@functools.cache
def driver():
    library = ctypes.CDLL(str(ROOT / "bazel-bin/tests/python/libfake_gpu.so"))
    library.plait_fake_stream.restype = ctypes.c_void_p
    library.plait_fake_upload.argtypes = library.plait_fake_await.argtypes = [ctypes.c_void_p] * 2
    library.plait_fake_install()
    return library


def on_the_gpu(test):
    """Runs a test in a child, since a process keeps its driver. It loads `model` there."""

    @functools.wraps(test)
    def run(**arguments):
        def start():
            driver()
            test(**{k: plait.load(x) if k == "model" else x for k, x in arguments.items()})

        child = multiprocessing.get_context("fork").Process(target=start, daemon=True)
        child.start()
        child.join(60)
        assert child.exitcode == 0

    return run


class GpuArray:
    """As another library's would be: its elements are still on their way, on its own stream."""

    def __init__(self, array):
        self.array, self.stream, self.requests = array, driver().plait_fake_stream(), []

    def __dlpack_device__(self):
        return CUDA

    def __dlpack__(self, *, stream, max_version):
        self.requests.append((stream, threading.current_thread()))
        capsule = self.array.__dlpack__(max_version=max_version)
        get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        managed = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
        driver().plait_fake_upload(managed, self.stream)
        driver().plait_fake_await(stream, self.stream)
        return capsule


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    source = "(float[3, 4] x, float[4] b) => (float[3, 4] y) { y = Add(x, b) }"
    return Tool(BACKENDS["gpu"], tmp_path_factory.mktemp("gpu")).compile(source)


@pytest.mark.parametrize("x", [X, X.reshape(4, 3).T, np.tile(X, 3)[:, 1::3], X[::-1]])
@on_the_gpu
def test_results_stay_on_the_gpu_and_are_right_for_any_layout(model, x):
    (y,) = model(GpuArray(x), X[0])
    assert (y.__dlpack_device__(), y.shape, y.dtype) == (CUDA, (3, 4), np.float32)
    assert_array_equal(np.asarray(y), x + X[0])


@on_the_gpu
def test_a_result_is_an_input_and_a_target(model):
    first, second = (model(GpuArray(X), X[0])[0] for _ in range(2))
    assert model(first, X[1], out=[second])[0] is second
    assert_array_equal(np.from_dlpack(second, device="cpu"), X + X[0] + X[1])


@on_the_gpu
def test_the_producer_is_told_the_stream_that_the_model_runs_on(model):
    handle, x = driver().plait_fake_stream(), GpuArray(X)
    like_torch, like_cupy = SimpleNamespace(cuda_stream=handle), SimpleNamespace(ptr=handle)
    standard = SimpleNamespace(__cuda_stream__=lambda: (0, handle))
    for stream in (None, 0, handle, like_torch, like_cupy, standard):
        assert_array_equal(model(x, X[0], stream=stream)[0], X + X[0])
    assert [stream for stream, _ in x.requests] == [1, 1, *[handle] * 4]


@on_the_gpu
def test_an_awaited_call_asks_on_the_thread_whose_stream_is_current(model):
    x = GpuArray(X)
    assert_array_equal(asyncio.run(model.call_async(x, X[0]))[0], X + X[0])
    assert x.requests == [(1, threading.current_thread())]


@on_the_gpu
def test_code_for_a_cpu_refuses_them():
    for function in (plait.jit(lambda x: x + 1), plait.compile(plait.trace(lambda x: x + 1, X))):
        with pytest.raises(plait.Error, match="GPU"):
            function(GpuArray(X))
