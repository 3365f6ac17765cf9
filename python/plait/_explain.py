"""`explain` and `profile`. See docs/profiling.md."""

import json
from pathlib import Path
from typing import Any

from plait import _core
from plait._core import Error
from plait._function import Function, trace
from plait._model import Model
from plait._options import FilePath


class Report:
    """It prints as the command-line tool does.

    Attributes:
        data: The same facts as the tool's `--json` has them.
    """

    def __init__(self, text: str, data: str) -> None:
        self._text = text
        self.data: dict[str, Any] = json.loads(data)

    def __repr__(self) -> str:
        return self._text


class Profile(Report):
    """The time that each kernel takes, against this machine's roofline."""

    def __init__(self, text: str, data: str, chrome_trace: str) -> None:
        super().__init__(text, data)
        self._chrome_trace = chrome_trace

    def save_trace(self, path: FilePath) -> None:
        """Writes the fastest run's timeline, for Perfetto or chrome://tracing."""
        Path(path).write_text(self._chrome_trace, encoding="utf-8")


def _prepare(subject: Any, args: Any, kwargs: Any) -> tuple[_core.Runner, list[Any]]:
    if isinstance(subject, Model):
        return subject._runner, subject._bind(args, kwargs)
    if not callable(subject):
        raise Error(f"expected a function or a model from `plait.compile`, not {subject!r}")
    function = subject if isinstance(subject, Function) else Function(subject)
    inputs = [leaf.value for leaf in function._describe(args, kwargs) if leaf.shape is not None]
    return function._compiler.compile(trace(function, *args, **kwargs)), inputs


def explain(subject: Any, /, *args: Any, **kwargs: Any) -> Report:
    """Each kernel with its sources, schedule, bytes and FLOPs, and why fusion stopped at it.

    `subject` is a model or a function, and the other arguments are those of a call. A model needs
    none, but then sizes that vary give formulas.
    """
    if isinstance(subject, Model) and not args and not kwargs:
        return Report(*_core.explain(subject._runner, []))
    return Report(*_core.explain(*_prepare(subject, args, kwargs)))


def profile(subject: Any, /, *args: Any, **kwargs: Any) -> Profile:
    """Times each kernel of a model or function for about a second, with these arguments."""
    return Profile(*_core.profile(*_prepare(subject, args, kwargs)))
