"""Checks Plait's outputs on the zoo, then times it beside ONNX Runtime and OpenVINO.

The engines take turns, in rounds. A ratio above 1 means that Plait is faster.
"""

import argparse
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.bench import peer, zoo

PLAIT = Path(__file__).parents[2] / "bazel-bin/tools/plait"
ENGINES = ["Plait", *peer.ENGINES]
GROUPS = {"models": zoo.MODELS, "fusion graphs": zoo.FUSION_GRAPHS}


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
def start_plait(folder: Path, threads: int | None) -> Iterator[tuple[Engine, int]]:
    """Also gives the number of threads that Plait uses, for the peers to match."""
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch, "model.plait")
        run = [compiled, "--input", folder / "inputs.npz"]
        run += ["--threads", str(threads)] if threads else []
        start = time.perf_counter()
        plait("compile", folder / "model.onnx", "-o", compiled, "--no-cache")
        plait("run", *run, "--expect", folder / "expected.npz", "--tolerance", 1e-4)
        first_result_s = time.perf_counter() - start

        def median_ms(seconds: float) -> float:
            return float(
                json.loads(plait("bench", *run, "--json", "--seconds", seconds))["median_ms"]
            )

        used = threads or json.loads(plait("bench", *run, "--json", "--runs", 1))["threads"]
        yield Engine(first_result_s, median_ms), used


@contextmanager
def start_peer(name: str, folder: Path, threads: int) -> Iterator[Engine]:
    """A peer's threads spin after a run, so its process is stopped while others are timed."""
    command = [sys.executable, peer.__file__, name, str(folder), str(threads)]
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


def measure(name: str, options: argparse.Namespace) -> list[float]:
    """Prints a row of the table, and returns its ratios."""
    folder = zoo.exported(name)
    with ExitStack() as stack:
        ours, threads = stack.enter_context(start_plait(folder, options.threads))
        peers = [stack.enter_context(start_peer(p, folder, threads)) for p in peer.ENGINES]
        engines = [ours, *peers]
        rounds = [[e.median_ms(options.seconds) for e in engines] for _ in range(options.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    ratios = [median / medians[0] for median in medians[1:]]
    firsts = " / ".join(f"{engine.first_result_s:.2f}" for engine in engines)
    print_row(name, [f"{median:.4g}" for median in medians], as_factors(ratios), firsts)
    return ratios


def as_factors(ratios: list[float]) -> list[str]:
    return [f"{ratio:.2f}x" for ratio in ratios]


def print_row(label: str, times: list[str], ratios: list[str], last: str = "") -> None:
    cells = "".join(f"{cell:>16}" for cell in times + ratios)
    print(f"{label:<28}{cells}   {last}".rstrip(), flush=True)


def print_means(ratios: dict[str, list[float]]) -> None:
    for label, group in GROUPS.items():
        if rows := [ratios[name] for name in group if name in ratios]:
            means = [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
            print_row(f"geomean of {len(rows)} {label}", [""] * len(ENGINES), as_factors(means))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(zoo.ZOO))
    parser.add_argument("--rounds", type=positive, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each turn; default: 1")
    parser.add_argument("--threads", type=positive, help="default: all that Plait would use")
    parser.add_argument("--quick", action="store_true", help="one round of 0.2 seconds")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in zoo.ZOO]:
        parser.error(f"the zoo has no {', '.join(unknown)}")
    if options.quick:
        options.rounds, options.seconds = 1, 0.2
    return options


def main() -> int:
    options = parse_options()
    names = list(dict.fromkeys(options.names or zoo.MODELS | zoo.FUSION_GRAPHS))
    times, versus = [f"{e} ms" for e in ENGINES], [f"vs {p}" for p in peer.ENGINES]
    print_row("", times, versus, "s to first result")
    ratios = {}
    for name in names:
        try:
            ratios[name] = measure(name, options)
        except EngineError as error:
            print(f"{name:<28}FAILED: {error}", flush=True)
    print_means(ratios)
    return 0 if len(ratios) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
