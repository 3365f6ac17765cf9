"""Threads, forks, shared resources, and other libraries in the same process."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plait

A = np.random.default_rng(0).random((200, 200), np.float32)


def chain(x):
    return (x @ A) @ A / 100


def count(folder):
    return len(list(Path("/proc/self", folder).iterdir()))


def test_threads_trace_and_call_one_function_at_once():
    f = plait.jit(chain, threads=2)

    def work(scale):
        x = A[: 100 + scale % 2] * scale
        for _ in range(10):
            assert_allclose(f(x), chain(x), rtol=1e-4)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_other_threads_run_during_a_call():
    """Threads switch only when the GIL is given up, which nothing else in the loop does."""
    f, ran, go = plait.jit(chain), [], threading.Event()
    f(A)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    other.start()
    go.set()
    for _ in range(5000):
        if not ran:
            f(A)
    seen = list(ran)
    sys.setswitchinterval(interval)
    other.join()
    assert seen


def test_a_traced_array_is_refused_on_another_thread():
    with ThreadPoolExecutor(1) as pool, pytest.raises(plait.Error, match="thread"):
        plait.jit(lambda x: pool.submit(lambda: x + 1).result())(A)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_and_compiles():
    f, expected = plait.jit(chain, threads=3), chain(A)
    f(A)

    def child():
        assert_allclose(f(A), expected, rtol=1e-4)
        assert_allclose(f(A[:99]), expected[:99], rtol=1e-4)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_models_share_their_threads_and_hold_no_files(tmp_path):
    plait.compile(plait.trace(chain, A)).save(tmp_path / "chain.plait")
    plait.release_memory()
    threads, files = count("task"), count("fd")
    models = [plait.load(tmp_path / "chain.plait", threads=3) for _ in range(20)]
    for model in models:
        model(A)
    assert count("task") <= threads + 2
    assert count("fd") <= files


SCRIPT = """
import {}
import plait, numpy as np
assert plait.jit(lambda x: x + 1)(np.ones(2)).sum() == 4
plait.compile("examples/classifier.onnxtxt")
"""


def run_script(source, **environment):
    root = Path(plait.__file__).parents[2]
    environment = os.environ | {"PYTHONPATH": str(root / "python")} | environment
    subprocess.run([sys.executable, "-c", source], cwd=root, env=environment, check=True)


def test_it_loads_beside_other_compilers():
    check = "assert jax.jit(lambda x: x + 1)(1) == torch.ones(2).sum().item()"
    run_script(SCRIPT.format("onnx, torch, plait, jax") + check, JAX_PLATFORMS="cpu")


def test_a_second_process_finds_the_compiled_code(tmp_path):
    def run():
        run_script(SCRIPT.format("sys"), PLAIT_NO_CACHE="0", PLAIT_CACHE_DIR=str(tmp_path))
        return {path.name: path.stat().st_ino for path in tmp_path.iterdir()}

    first = run()
    assert len(first) == 2
    assert run() == first
