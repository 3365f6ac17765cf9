"""What the library's functions need to know of the trace that is running."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plait import _core

_core.set_library_paths([f"{Path(file).parent}/" for file in (__file__, np.__file__)])

current_graph = _core.Graph.current


def constant(array_like: ArrayLike) -> _core.Value:
    """NumPy data as a value of the current graph."""
    graph = current_graph()
    assert graph
    return graph.constant(array_like)


def _map(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _map(function, item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        items = [_map(function, item) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    return function(tree)


def _record(function: Callable[..., Any], call: Any, scalars: bool) -> Any:
    from plait._array import Array

    graph = _core.Graph.begin()
    inputs: list[tuple[Any, Array, _core.Value]] = []
    outputs: list[_core.Value] = []

    def enter(leaf: Any) -> Any:
        weak = scalars and type(leaf) in (bool, int, float)
        if not weak and not isinstance(leaf, np.ndarray | np.generic):
            return leaf
        value = graph.input(f"input{len(inputs)}", np.asarray(leaf).dtype, np.shape(leaf))
        inputs.append((leaf, Array(value, weak=weak), value))
        return inputs[-1][1]

    def leave(leaf: Any) -> Any:
        if not isinstance(leaf, Array):
            return lambda _: leaf
        outputs.append(leaf.value)
        position = len(outputs) - 1
        return lambda results: results[position]

    try:
        args, kwargs = _map(enter, call)
        result = _map(leave, function(*args, **kwargs))
        writes = [(leaf, leave(x)) for leaf, x, value in inputs if x.value is not value]
        program = graph.finish([(f"output{i}", x) for i, x in enumerate(outputs)])
    finally:
        graph.end()
    return program, [leaf for leaf, _, _ in inputs], result, writes


def _wrap[**P, R](function: Callable[P, R], scalars: bool) -> Callable[P, R]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        if current_graph():
            return function(*args, **kwargs)
        program, inputs, result, writes = _record(function, (args, kwargs), scalars)
        results = program.compile().run(inputs)
        for target, pick in writes:
            target[...] = pick(results)
        return _map(lambda pick: pick(results), result)

    return call


def traceable[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Outside a trace, makes a call run at once as a program of its own."""
    return _wrap(function, scalars=False)


def jit[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compiles `function`."""
    return _wrap(function, scalars=True)


def trace(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The program that `function` is for these arguments."""
    return _record(function, (args, kwargs), scalars=True)[0]
