"""A model in a server: among threads, in an event loop, and in other processes."""

import asyncio
import multiprocessing
import operator
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plait

W = np.random.default_rng(0).random((64, 64), np.float32)
XS = [np.full((rows, 64), rows, np.float32) for rows in range(1, 9)]


@pytest.fixture(scope="module")
def model():
    function = plait.jit(lambda x: {"y": x @ W}, symbolic={"x": {0: "rows"}})
    return plait.compile(plait.trace(function, XS[0]), threads=2)


def assert_right(results):
    for x, outputs in zip(XS, results, strict=True):
        assert_allclose(outputs["y"], x @ W, rtol=1e-5)


def test_threads_share_it(model):
    with ThreadPoolExecutor(8) as pool:
        for _ in range(20):
            assert_right(pool.map(model, XS))


def test_calls_are_awaited_together(model):
    async def main():
        return await asyncio.gather(*(model.call_async(x=x) for x in XS))

    assert_right(asyncio.run(main()))


def test_the_event_loop_goes_on_during_a_call(model):
    gate = threading.Event()

    async def main():
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        loop.run_in_executor(None, gate.wait)
        call = asyncio.create_task(model.call_async(XS[0]))
        await asyncio.sleep(0)
        was_pending = not call.done()
        gate.set()
        await call
        return was_pending

    assert asyncio.run(main())


def test_an_awaited_call_raises_its_error(model):
    with pytest.raises(plait.Error, match="'x'"):
        asyncio.run(model.call_async(W[:, :3]))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_run_it(model, method):
    model(XS[0])
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_right(pool.starmap_async(operator.call, [(model, x) for x in XS]).get(120))


def test_a_pickle_needs_no_file_and_keeps_the_threads(model, tmp_path):
    model.save(tmp_path / "model.plait")
    pickled = pickle.dumps(plait.load(tmp_path / "model.plait", threads=3))
    (tmp_path / "model.plait").unlink()
    again = pickle.loads(pickled)
    assert again._runner.threads == 3
    assert_right(map(again, XS))


def test_no_threads_are_refused_at_once():
    with pytest.raises(plait.Error, match="at least 1 thread"):
        plait.compile(plait.trace(lambda x: x, W), threads=0)
