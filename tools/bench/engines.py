"""Starts the engines that run a benchmark, and checks their results."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from tools.bench import catalog, peer, pytorch, real, sweep, tracers, zoo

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


# Loads the benchmark of a name into each engine of a table. Plait comes first.
Starter = Callable[[str], dict[str, Engine]]


def plait(*arguments: object) -> str:
    result = subprocess.run([PLAIT, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        raise EngineError(result.stderr.strip() or f"plait ended with status {result.returncode}")
    return result.stdout


def check(folder: Path, *run: object, tolerance: float = TOLERANCE) -> None:
    plait("run", *run, "--expect", folder / "expected.npz", "--tolerance", tolerance)


def start_plait(
    folder: Path, compiled: Path, threads: int, *options: object, tolerance: float = TOLERANCE
) -> Engine:
    run = [compiled, "--input", folder / "inputs.npz", "--threads", threads]
    start = time.perf_counter()
    plait("compile", folder / "model.onnx", "-o", compiled, "--no-cache", *options)
    check(folder, *run, tolerance=tolerance)

    def median_ms(seconds: float) -> float:
        return float(json.loads(plait("bench", *run, "--json", "--seconds", seconds))["median_ms"])

    return Engine(time.perf_counter() - start, median_ms)


class Worker:
    """An engine's process. Its threads spin after a run, so it is stopped between requests."""

    def __init__(self, stack: ExitStack, module: ModuleType, name: str, *arguments: object) -> None:
        self.stack, self.name = stack, name
        self.command = [sys.executable, "-m", module.__name__, name, *map(str, arguments)]
        self.child: subprocess.Popen[str] | None = None

    def ask(self, request: str) -> float:
        if not self.child:
            pipe = subprocess.PIPE
            self.child = subprocess.Popen(self.command, stdin=pipe, stdout=pipe, text=True)
            self.stack.enter_context(self.child)
            self.stack.callback(self.child.kill)
        self.child.send_signal(signal.SIGCONT)
        print(request, file=self.child.stdin, flush=True)
        if not (self.child.stdout and (line := self.child.stdout.readline())):
            self.child = None
            raise EngineError(f"{self.name} failed")
        self.child.send_signal(signal.SIGSTOP)
        return float(line)

    def load(self, case: object) -> Engine:
        return Engine(self.ask(f"load {case}"), lambda seconds: self.ask(f"time {seconds}"))


def default_threads() -> int:
    """The number that Plait would use, for the others to match."""
    run = [ROOT / "examples/classifier.onnxtxt", "--input", ROOT / "examples/inputs.npz"]
    return int(json.loads(plait("bench", *run, "--json", "--runs", 1, "--no-cache"))["threads"])


def scratch_folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def for_models(stack: ExitStack, options: argparse.Namespace) -> Starter:
    names = ["Plait"] * options.python + [
        name for name in peer.PEERS if name not in options.without
    ]
    workers = [Worker(stack, peer, name, options.threads) for name in names]
    compiled = scratch_folder(stack) / "model.plait"

    def start(name: str) -> dict[str, Engine]:
        folder = zoo.exported(name, catalog.CASES)
        ours = start_plait(folder, compiled, options.threads)
        return {"Plait": ours} | {worker.name: worker.load(folder) for worker in workers}

    return start


def for_real_models(stack: ExitStack, options: argparse.Namespace) -> Starter:
    worker = Worker(stack, peer, "ONNX Runtime", options.threads)
    compiled = scratch_folder(stack) / "model.plait"

    def start(name: str) -> dict[str, Engine]:
        folder = real.prepared(name)
        ours = start_plait(folder, compiled, options.threads, tolerance=real.REAL[name].tolerance)
        return {"Plait": ours, worker.name: worker.load(folder)}

    return start


def for_symbolic_sizes(stack: ExitStack, options: argparse.Namespace) -> Starter:
    scratch = scratch_folder(stack)

    def start(name: str) -> dict[str, Engine]:
        folder = zoo.exported(name, sweep.SYMBOLIC, is_symbolic=True)
        shapes = {
            key: "x".join(map(str, x.shape)) for key, x in np.load(folder / "inputs.npz").items()
        }
        fixed = [f"--shape={key}={shape}" for key, shape in shapes.items()]
        return {
            "symbolic": start_plait(folder, scratch / "symbolic.plait", options.threads),
            "static": start_plait(folder, scratch / "static.plait", options.threads, *fixed),
        }

    return start


def for_pytorch(stack: ExitStack, options: argparse.Namespace) -> Starter:
    """Inductor's cache starts empty, unless TORCHINDUCTOR_CACHE_DIR names one."""
    cache = os.getenv("TORCHINDUCTOR_CACHE_DIR") or scratch_folder(stack)
    workers = [Worker(stack, pytorch, name, options.threads, cache) for name in pytorch.BACKENDS]
    return lambda name: {worker.name: worker.load(name) for worker in workers}


def for_programs(stack: ExitStack, options: argparse.Namespace) -> Starter:
    scratch = scratch_folder(stack)
    files = {
        name: scratch / f"{name}.npz" for name in tracers.ENGINES if name not in options.without
    }
    workers = [Worker(stack, tracers, name, options.threads, file) for name, file in files.items()]

    def start(name: str) -> dict[str, Engine]:
        started = {worker.name: worker.load(name) for worker in workers}
        ours, *others = (list(np.load(file).values()) for file in files.values())
        for theirs in others:
            for number, (got, wanted) in enumerate(zip(ours, theirs, strict=True)):
                if not np.linalg.norm(got - wanted) <= TOLERANCE * np.linalg.norm(wanted):
                    raise EngineError(f"the engines disagree on result {number}")
        return started

    return start
