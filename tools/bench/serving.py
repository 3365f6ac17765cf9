"""Measures Plait as a server's library: `./dev bench serving [NAME...]`.

Through the C API: a tiny model's call, and each model's first result from the start of loading.
From Python, beside ONNX Runtime: peak memory, and the throughput of four callers at once. For that
ONNX Runtime gets the better of one thread and all threads for each run.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.bench import engines, serving_load, zoo
from tools.bench.engines import ROOT, EngineError
from tools.bench.report import print_row

CALL = ROOT / "bazel-bin/tools/bench/serving-call"
COLUMNS = ["first ms", "warm ms", "Plait MiB", "ORT MiB", "Plait runs/s", "ORT runs/s", "vs ORT"]


def numbers_from(*command: object) -> list[float]:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise EngineError(result.stderr.strip())
    return list(map(float, result.stdout.split()))


def medians(commands: list[list[object]], rounds: int) -> list[list[float]]:
    """The median of each number that each command prints. The commands take turns."""
    turns = [[numbers_from(*command) for command in commands] for _ in range(rounds)]
    return [
        [statistics.median(values) for values in zip(*printed, strict=True)]
        for printed in zip(*turns, strict=True)
    ]


def measure_tiny_call(compiled: Path, options: argparse.Namespace) -> None:
    engines.plait("compile", ROOT / "examples/classifier.onnxtxt", "-o", compiled, "--no-cache")
    [[_, warm]] = medians([[CALL, compiled, options.threads, options.seconds]], options.rounds)
    print(f"examples/classifier.onnxtxt through the C API: {1e9 * warm:.0f} ns a call\n")


def measure_model(name: str, compiled: Path, options: argparse.Namespace) -> None:
    folder = zoo.exported(name)
    engines.plait("compile", folder / "model.onnx", "-o", compiled, "--no-cache")
    engines.check(folder, compiled, "--input", folder / "inputs.npz")

    def serve(engine: str, model: Path, threads: int) -> list[object]:
        module = serving_load.__name__
        return [sys.executable, "-m", module, engine, model, folder, threads, options.seconds]

    (first, warm), (our_peak, our_rate), *theirs = medians(
        [
            [CALL, compiled, options.threads, options.seconds],
            serve("Plait", compiled, options.threads),
            *(serve("ONNX Runtime", folder / "model.onnx", n) for n in {1, options.threads}),
        ],
        options.rounds,
    )
    their_peak, their_rate = min(peak for peak, _ in theirs), max(rate for _, rate in theirs)
    figures = [1e3 * first, 1e3 * warm, our_peak / 2**20, their_peak / 2**20, our_rate, their_rate]
    print_row(name, [*(f"{figure:.1f}" for figure in figures), f"{our_rate / their_rate:.2f}x"])


def print_suite(names: list[str], options: argparse.Namespace) -> bool:
    """Returns whether both engines ran every model."""
    succeeded = True
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch, "model.plait")
        measure_tiny_call(compiled, options)
        print_row("serving", COLUMNS)
        for name in names or zoo.MODELS:
            try:
                measure_model(name, compiled, options)
            except EngineError as error:
                print_row(name, [], f"FAILED: {error}")
                succeeded = False
    return succeeded
