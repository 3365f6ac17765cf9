"""Starts the engines that run a benchmark, and checks their results."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from tools.bench import peer, tracers, zoo

ROOT = Path(__file__).parents[2]
PLAIT = ROOT / "bazel-bin/tools/plait"
TOLERANCE = 1e-4  # Of the relative L2 error.


class EngineError(Exception):
    """An engine could not run a model, or ran it wrongly."""


@dataclass(frozen=True)
class Engine:
    """A loaded model, which uses no processor time between calls of `median_ms`."""

    first_result_s: float
    median_ms: Callable[[float], float]  # Takes the seconds to measure for.


def plait(*arguments: object) -> str:
    result = subprocess.run([PLAIT, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        raise EngineError(result.stderr.strip() or f"plait ended with status {result.returncode}")
    return result.stdout


@contextmanager
def start_plait(folder: Path, threads: int) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch, "model.plait")
        run = [compiled, "--input", folder / "inputs.npz", "--threads", threads]
        start = time.perf_counter()
        plait("compile", folder / "model.onnx", "-o", compiled, "--no-cache")
        plait("run", *run, "--expect", folder / "expected.npz", "--tolerance", TOLERANCE)
        first_result_s = time.perf_counter() - start

        def median_ms(seconds: float) -> float:
            return float(
                json.loads(plait("bench", *run, "--json", "--seconds", seconds))["median_ms"]
            )

        yield Engine(first_result_s, median_ms)


@contextmanager
def start_process(module: ModuleType, name: str, *arguments: object) -> Iterator[Engine]:
    """An engine's threads spin after a run, so its process is stopped while others are timed."""
    command = [sys.executable, "-m", module.__name__, name, *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def answer() -> float:
            if not (child.stdout and (line := child.stdout.readline())):
                raise EngineError(f"{name} failed")
            child.send_signal(signal.SIGSTOP)
            return float(line)

        def median_ms(seconds: float) -> float:
            child.send_signal(signal.SIGCONT)
            print(seconds, file=child.stdin, flush=True)
            return answer()

        try:
            yield Engine(answer(), median_ms)
        finally:
            child.kill()


def default_threads() -> int:
    """The number that Plait would use, for the others to match."""
    report = plait(
        "bench",
        ROOT / "examples/classifier.onnxtxt",
        "--input",
        ROOT / "examples/inputs.npz",
        "--json",
        "--runs",
        1,
        "--no-cache",
    )
    return int(json.loads(report)["threads"])


def start_model(stack: ExitStack, name: str, threads: int) -> list[Engine]:
    folder = zoo.exported(name)
    starts = [start_process(peer, engine, folder, threads) for engine in peer.ENGINES]
    return [stack.enter_context(start) for start in (start_plait(folder, threads), *starts)]


def start_program(stack: ExitStack, name: str, threads: int) -> list[Engine]:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    files = {engine: scratch / f"{engine}.npz" for engine in tracers.ENGINES}
    starts = [start_process(tracers, engine, name, threads, file) for engine, file in files.items()]
    engines = [stack.enter_context(start) for start in starts]
    ours, *others = (list(np.load(file).values()) for file in files.values())
    for theirs in others:
        for number, (got, wanted) in enumerate(zip(ours, theirs, strict=True)):
            if not np.linalg.norm(got - wanted) <= TOLERANCE * np.linalg.norm(wanted):
                raise EngineError(f"the engines disagree on result {number}")
    return engines
