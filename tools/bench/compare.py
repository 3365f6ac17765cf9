"""Checks Plait's results and times it: the zoo beside ONNX Runtime and OpenVINO, and NumPy-style
programs beside jax.jit and torch.compile.

The engines take turns, in rounds. A ratio above 1 means that Plait is faster. `serving` measures
memory, first results and concurrent callers instead.
"""

import argparse
import statistics
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass

from tools.bench import engines, peer, serving, tracers, zoo
from tools.bench.engines import Engine, EngineError
from tools.bench.programs import PROGRAMS


@dataclass(frozen=True)
class Table:
    names: Collection[str]
    engines: list[str]  # Plait is the first.
    start: Callable[[ExitStack, str, int], list[Engine]]


ONNX_ENGINES = ["Plait", *peer.ENGINES]
TABLES = {
    "models": Table(zoo.MODELS, ONNX_ENGINES, engines.start_model),
    "graphs": Table(zoo.FUSION_GRAPHS, ONNX_ENGINES, engines.start_model),
    "programs": Table(PROGRAMS, list(tracers.ENGINES), engines.start_program),
    "large": Table(zoo.GPU_THROUGHPUT, ONNX_ENGINES, engines.start_model),
}
DEFAULT_TABLES = ["models", "graphs", "programs"]


def print_row(label: str, times: list[str], ratios: list[str], last: str = "") -> None:
    cells = "".join(f"{cell:>17}" for cell in times + ratios)
    print(f"{label:<20}{cells}   {last}".rstrip(), flush=True)


def as_factors(ratios: list[float]) -> list[str]:
    return [f"{ratio:.2f}x" for ratio in ratios]


def measure(table: Table, name: str, options: argparse.Namespace) -> list[float]:
    """Prints a row, and returns its ratios: to each peer, then to the fastest."""
    with ExitStack() as stack:
        started = table.start(stack, name, options.threads)
        rounds = [[e.median_ms(options.seconds) for e in started] for _ in range(options.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    ratios = [median / medians[0] for median in [*medians[1:], min(medians[1:])]]
    firsts = " / ".join(f"{engine.first_result_s:.2f}" for engine in started)
    print_row(name, [f"{median:.4g}" for median in medians], as_factors(ratios), firsts)
    return ratios


def print_table(title: str, table: Table, names: list[str], options: argparse.Namespace) -> bool:
    """Returns whether every engine ran every benchmark."""
    versus = [f"vs {engine}" for engine in [*table.engines[1:], "the fastest"]]
    print_row(title, [f"{engine} ms" for engine in table.engines], versus, "s to first result")
    rows = []
    for name in names:
        try:
            rows.append(measure(table, name, options))
        except EngineError as error:
            print(f"{name:<20}FAILED: {error}", flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
    print_row("geometric mean", [""] * len(table.engines), as_factors(means))
    print()
    return len(rows) == len(names)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    known = [*TABLES, "serving", *zoo.ZOO, *PROGRAMS]
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--rounds", type=positive, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each turn; default: 1")
    parser.add_argument("--threads", type=positive, help="default: all that Plait would use")
    parser.add_argument("--quick", action="store_true", help="one round of 0.2 seconds")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    options.threads = options.threads or engines.default_threads()
    if options.quick:
        options.rounds, options.seconds = 1, 0.2
    return options


def main() -> int:
    options = parse_options()
    if "serving" in options.names:
        return 0 if serving.print_suite([n for n in options.names if n in zoo.ZOO], options) else 1
    wanted = options.names or DEFAULT_TABLES
    succeeded = True
    for title, table in TABLES.items():
        if names := [name for name in table.names if name in wanted or title in wanted]:
            succeeded &= print_table(title, table, names, options)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
