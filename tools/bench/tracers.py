"""Times programs under one compiler: `tracers.py ENGINE THREADS RESULTS.npz`.

It saves each program's results, and otherwise behaves as peer.py does. Each engine gets its own
kind of arrays, so that none is timed converting them.
"""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tools.bench import peer
from tools.bench.programs import PROGRAMS, Array, Library


@dataclass(frozen=True)
class Tracer:
    library: Library
    jit: Callable[[Callable[..., Any]], Callable[..., Any]]
    from_numpy: Callable[[Array], Array]


def import_plait() -> Tracer:
    os.environ["PLAIT_NO_CACHE"] = "1"
    import plait
    import plait.numpy as pnp
    from plait import nn

    conv, pool = partial(nn.conv, padding=1), partial(nn.max_pool, window=2)
    functions = nn.relu, nn.gelu, nn.softmax, nn.log_softmax, conv, pool
    return Tracer(Library(pnp, plait.value_and_grad, *functions), plait.jit, np.asarray)


def import_jax() -> Tracer:
    import jax
    from jax import lax, nn

    def jit(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = jax.jit(function)
        return lambda *arguments: jax.block_until_ready(compiled(*arguments))

    def pool(x: Array) -> Array:
        return lax.reduce_window(x, -np.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")

    gelu, conv = (
        partial(nn.gelu, approximate=False),
        partial(lax.conv, window_strides=(1, 1), padding="SAME"),
    )
    functions = nn.relu, gelu, nn.softmax, nn.log_softmax, conv, pool
    return Tracer(Library(jax.numpy, jax.value_and_grad, *functions), jit, jax.numpy.asarray)


def import_torch() -> Tracer:
    import torch
    import torch.nn.functional as F

    torch.set_num_threads(len(os.sched_getaffinity(0)))

    def value_and_grad(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: torch.func.grad_and_value(function)(*arguments)[::-1]

    softmaxes = partial(F.softmax, dim=-1), partial(F.log_softmax, dim=-1)
    conv, pool = partial(F.conv2d, padding=1), partial(F.max_pool2d, kernel_size=2)
    library = Library(torch, value_and_grad, F.relu, F.gelu, *softmaxes, conv, pool)
    return Tracer(library, partial(torch.compile, fullgraph=True, dynamic=False), torch.from_numpy)


ENGINES = {"Plait": import_plait, "jax.jit": import_jax, "torch.compile": import_torch}


def leaves(tree: Any) -> list[Array]:
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [np.asarray(tree)]


def main(engine: str, threads: int, results: str) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    tracer = ENGINES[engine]()

    def load(program: str) -> tuple[Callable[[], object], float]:
        function, given = PROGRAMS[program](tracer.library)
        convert = tracer.from_numpy
        arguments = [list(map(convert, x)) if isinstance(x, list) else convert(x) for x in given]
        start = time.perf_counter()
        run = partial(tracer.jit(function), *arguments)
        first = run()
        seconds = time.perf_counter() - start
        np.savez(results, *leaves(first))
        return run, seconds

    peer.serve(load)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
