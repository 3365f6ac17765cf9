"""Follows the code that runs during a trace, to learn what else than its arguments it can read."""

import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from plait import _core
from plait._bytecode import is_users
from plait._guards import Guards


class _Watcher:
    def __init__(self) -> None:
        self.guards = Guards()
        self.constants: list[weakref.ref[np.ndarray[Any, Any]]] = []
        self._importing: FrameType | None = None

    def on_event(self, frame: FrameType, event: str, _: object) -> None:
        """Guards are made before the code runs, so that they fail if it changes what it reads."""
        if self._importing:
            if frame is self._importing and event == "return":
                self._importing = None
        elif event == "call":
            if is_users(frame.f_code.co_filename):
                self.guards.add_code(frame.f_code, frame.f_globals)
            elif frame.f_code.co_name == "_find_and_load":
                self._importing = frame


class _State(threading.local):
    watcher: _Watcher | None = None


_state = _State()


@contextmanager
def watch(roots: list[object]) -> Iterator[Guards]:
    """Guards for all that the code in the block can reach from `roots` and from its globals."""
    watcher = _Watcher()
    watcher.guards.add_objects(roots)
    outer, profiler = _state.watcher, sys.getprofile()
    _state.watcher = watcher
    sys.setprofile(watcher.on_event)
    try:
        yield watcher.guards
    finally:
        was_interrupted = sys.getprofile() != watcher.on_event
        sys.setprofile(profiler)
        _state.watcher = outer
    if was_interrupted:
        raise _core.Error("cannot tell what a function reads if it calls sys.setprofile")
    watcher.guards.add_objects([reference() for reference in watcher.constants])


def note_constant(data: object) -> None:
    """An array that outlives the trace may change, even if no name was seen to lead to it."""
    if _state.watcher and isinstance(data, np.ndarray):
        _state.watcher.constants.append(weakref.ref(data))
