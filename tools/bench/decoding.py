"""Times a whole generation, from Python: `decoding.py ENGINE THREADS RESULT_FILE` serves as a peer.

A run is a prompt and then one token at a time, with the most likely next token worked out at each
step. The tokens that are fed are fixed, so that a near tie cannot send two engines different ways.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from tools.bench import engines, peer

PROMPT, GENERATED = 16, 512
PAST, PRESENT = "past_key_values.", "present."


def steps(names: list[str]) -> Iterator[peer.Arrays]:
    tokens = np.random.default_rng(0).integers(1000, size=(1, PROMPT + GENERATED))
    start = 0
    for end in range(PROMPT, PROMPT + GENERATED):
        inputs = {
            "input_ids": tokens[:, start:end],
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end)[None],
        }
        yield {name: inputs[name] for name in names}
        start = end


def load_plait(file: Path, threads: int) -> Callable[[], Iterator[Any]]:
    import plait

    state = {PRESENT + "*": PAST + "*"}
    model = plait.compile(
        file, state=state, max_length=PROMPT + GENERATED, threads=threads, cache=False
    )

    def generate() -> Iterator[Any]:
        model.reset()
        return (model(**inputs)[0] for inputs in steps([port.name for port in model.inputs]))

    return generate


def load_onnxruntime(file: Path, threads: int) -> Callable[[], Iterator[Any]]:
    session = peer.open_session(file, threads)
    caches = [port for port in session.get_inputs() if port.name.startswith(PAST)]
    others = [port.name for port in session.get_inputs() if not port.name.startswith(PAST)]
    wanted = ["logits", *(port.name.replace(PAST, PRESENT) for port in caches)]

    def generate() -> Iterator[Any]:
        kept = [np.empty((1, port.shape[1], 0, port.shape[3]), np.float32) for port in caches]
        for inputs in steps(others):
            past = {port.name: array for port, array in zip(caches, kept, strict=True)}
            logits, *kept = session.run(wanted, inputs | past)
            yield logits

    return generate


ENGINES = {"Plait": load_plait, "ONNX Runtime": load_onnxruntime}


def main(engine: str, threads: int, result: Path) -> None:
    for line in sys.stdin:
        command, argument = line.strip().split(maxsplit=1)
        start = time.perf_counter()
        if command == "load":
            generate = ENGINES[engine](Path(argument), threads)
            next(generate())
            print(time.perf_counter() - start, flush=True)
            continue
        for logits in generate():
            logits[0, -1].argmax()
        seconds = time.perf_counter() - start
        np.save(result, logits)
        print(1e3 * seconds / GENERATED, flush=True)


def set_up(stack: ExitStack, options: argparse.Namespace) -> engines.Starter:
    from tools.bench import decoders, decoding

    files = {name: engines.scratch_folder(stack) / "logits.npy" for name in ENGINES}
    workers = [
        engines.Worker(stack, decoding, name, options.threads, files[name]) for name in files
    ]

    def start(name: str) -> dict[str, engines.Engine]:
        file = decoders.DECODERS[name]()
        ours, theirs = (worker.load(file) for worker in workers)

        def time_and_compare(seconds: float) -> float:
            milliseconds = theirs.median_ms(seconds)
            got, wanted = map(np.load, files.values())
            if not np.linalg.norm(got - wanted) <= engines.TOLERANCE * np.linalg.norm(wanted):
                raise engines.EngineError("the engines disagree on the last logits")
            return milliseconds

        return dict(
            zip(
                ENGINES,
                [ours, engines.Engine(theirs.first_result_s, time_and_compare)],
                strict=True,
            )
        )

    return start


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
