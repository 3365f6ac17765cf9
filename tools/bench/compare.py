"""Checks Plait's results, and times it beside its peers.

  models, graphs  The zoo's ten models, and its graphs that reward fusion
  programs        NumPy-style programs, beside jax.jit and torch.compile
  torch           PyTorch models beside Inductor: frozen, live and step, which trains
  others          Ten other architectures, drawn at random
  ops, sizes      Single ops; the zoo's models at other batches, lengths and image sizes
  large           The zoo's models that are meant for a GPU
  quantized       Models in int8, beside ONNX Runtime
  decoding        The time for each token of a 512-token generation, beside ONNX Runtime
  real            Pretrained ONNX files with symbolic sizes, beside ONNX Runtime; it downloads them
  symbolic        Models with a symbolic batch and length, beside the same with fixed sizes
  peak            Large kernels, beside the processor's arithmetic peak
  compiling       The memory that compiling takes
  serving         Memory, first results and concurrent callers; may be followed by models

The default is models, graphs and programs. A NAME may also be a single benchmark. The engines take
turns, in rounds. A ratio above 1 means that Plait is faster.
"""

import argparse
import random
import statistics
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path

from tools.bench import (
    architectures,
    decoders,
    decoding,
    engines,
    limits,
    peer,
    pytorch,
    quantized,
    real,
    serving,
    sweep,
    tracers,
    zoo,
)
from tools.bench.engines import Engine, EngineError, Starter
from tools.bench.programs import PROGRAMS
from tools.bench.report import draw_chart, print_row

Setup = Callable[[ExitStack, argparse.Namespace], Starter]
TABLES: dict[str, tuple[Collection[str], Setup]] = {
    "models": (zoo.MODELS, engines.for_models),
    "graphs": (zoo.FUSION_GRAPHS, engines.for_models),
    "programs": (PROGRAMS, engines.for_programs),
    **{title: (names, engines.for_pytorch) for title, names in pytorch.GROUPS.items()},
    "others": (architectures.ARCHITECTURES, engines.for_models),
    "ops": (sweep.OPS, engines.for_models),
    "sizes": (sweep.SIZES, engines.for_models),
    "large": (zoo.GPU_THROUGHPUT, engines.for_models),
    "quantized": (quantized.MODELS, quantized.set_up),
    "decoding": (decoders.DECODERS, decoding.set_up),
    "real": (real.REAL, engines.for_real_models),
    "symbolic": (sweep.SYMBOLIC, engines.for_symbolic_sizes),
}
DEFAULT_TABLES = ["models", "graphs", "programs"]


def measure(started: dict[str, Engine], options: argparse.Namespace) -> list[float]:
    turns = [
        [e.median_ms(options.seconds) for e in started.values()] for _ in range(options.rounds)
    ]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def as_factor(ratio: float) -> str:
    return f"{ratio:.2f}x"


def print_table(title: str, names: list[str], setup: Setup, options: argparse.Namespace) -> bool:
    """Returns whether every engine ran every benchmark."""
    times: dict[str, list[float]] = {}
    waits: list[list[float]] = []
    with ExitStack() as stack:
        start = setup(stack, options)
        for name in names:
            try:
                started = start(name)
                ours, *theirs = row = measure(started, options)
            except EngineError as error:
                print_row(name, [], f"FAILED: {error}")
                continue
            if not times:
                columns = [*(f"{engine} ms" for engine in started), "vs the fastest"]
                print_row(title, columns, "s to first result")
            times[name] = row
            waits.append([engine.first_result_s for engine in started.values()])
            firsts = " / ".join(f"{seconds:.2f}" for seconds in waits[-1])
            print_row(name, [*(f"{ms:.4g}" for ms in row), as_factor(min(theirs) / ours)], firsts)
    if times:
        print_summary(times.values(), waits)
        if options.chart:
            draw_chart(list(started), times, options.chart / f"{title}.svg")
    return len(times) == len(names)


def print_summary(rows: Collection[list[float]], waits: list[list[float]]) -> None:
    ratios = [[ms / ours for ms in [*theirs, min(theirs)]] for ours, *theirs in rows]
    for label, summarize in ("geometric mean", statistics.geometric_mean), ("lowest", min):
        cells = (as_factor(summarize(each)) for each in zip(*ratios, strict=True))
        sooner = summarize([min(theirs) / ours for ours, *theirs in waits])
        print_row(label, ["", *cells], as_factor(sooner))
    print()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("./dev bench", description=__doc__, formatter_class=formatter)
    peers = sorted({*peer.PEERS, *tracers.ENGINES} - {"Plait"})
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", default=DEFAULT_TABLES)
    add("--rounds", type=positive, default=5, help="default: 5")
    add("--seconds", type=float, default=1.0, help="for each turn; default: 1")
    add("--quick", action="store_true", help="one round of 0.2 seconds")
    add("--threads", type=positive, help="default: all that Plait would use")
    add("--python", action="store_true", help="call Plait from Python, as the peers are")
    add("--without", action="append", default=[], choices=peers, help="leave a peer out")
    add("--seed", type=int, default=random.randrange(1000), help="of the draw of others")
    add("--chart", type=Path, metavar="DIR", help="also draw each table, as DIR/TABLE.svg")
    options = parser.parse_args()
    known = {*TABLES, "peak", "compiling", "serving", "torch"}
    known = known.union(*(each for each, _ in TABLES.values()))
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    options.threads = options.threads or engines.default_threads()
    if options.quick:
        options.rounds, options.seconds = 1, 0.2
    return options


def main() -> int:
    options = parse_options()
    wanted = {*options.names, *(pytorch.GROUPS if "torch" in options.names else ())}
    if "serving" in wanted:
        return 0 if serving.print_suite([n for n in options.names if n in zoo.ZOO], options) else 1
    if "others" in wanted:
        print(f"The other architectures are drawn with --seed {options.seed}.\n")
        wanted = wanted - {"others"} | set(architectures.draw(options.seed))
    succeeded = True
    for title, (all_names, setup) in TABLES.items():
        if names := [name for name in all_names if name in wanted or title in wanted]:
            succeeded &= print_table(title, names, setup, options)
    if "peak" in wanted:
        limits.print_peaks(list(sweep.LARGE_KERNELS), options)
    if "compiling" in wanted:
        limits.print_compiling(list(zoo.MODELS), options)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
