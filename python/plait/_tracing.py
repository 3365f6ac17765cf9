"""What the library's functions need to know of the trace that is running."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from numpy.typing import ArrayLike

import plait
from plait import _core, _watch

current_graph = _core.Graph.current


class _State(threading.local):
    scope: object = None


_state = _State()


def current_scope() -> object:
    """Stands for the branch or loop body that is being traced. None outside them."""
    return _state.scope


@contextmanager
def new_scope() -> Iterator[None]:
    outer, _state.scope = _state.scope, object()
    try:
        yield
    finally:
        _state.scope = outer


def constant(array_like: ArrayLike) -> _core.Value:
    """NumPy data as a value of the current graph."""
    graph = current_graph()
    assert graph
    _watch.note_constant(array_like)
    return graph.constant(array_like)


P = ParamSpec("P")
R = TypeVar("R")


def traceable(function: Callable[P, R]) -> Callable[P, R]:
    """Outside a trace, makes a call run at once, as a program of its own that is cached.

    NumPy arrays and floating-point scalars are its inputs, and all other arguments are static.
    """

    @functools.cache
    def compiled() -> Callable[..., Any]:
        return plait.Function(function, traced=_core.Traced.ARRAYS)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        return (function if current_graph() else compiled())(*args, **kwargs)

    return call
