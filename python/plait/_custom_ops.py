"""ONNX ops that a user supplies as functions of traced arrays, or as callbacks."""

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from plait._array import Array, value_of
from plait._core import Error, Runner, Value

CustomOps: TypeAlias = Mapping[Any, Callable[..., Any]]


def _apply(
    function: Callable[..., Any], inputs: list[Value | None], attributes: dict[str, Any]
) -> list[Value]:
    result = function(*(None if x is None else Array(x) for x in inputs), **attributes)
    if result is None:
        raise Error("its function returns nothing")
    return [value_of(x) for x in _as_list(result)]


def _as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def _call(function: Callable[..., Any], config: str, inputs: list[Any]) -> list[Any]:
    return _as_list(function(*inputs, **json.loads(config or "{}")))


def with_callbacks(runner: Runner, functions: CustomOps | None) -> Runner:
    if not functions:
        return runner
    return runner.with_callbacks({op: functools.partial(_call, f) for op, f in functions.items()})


def adapt(functions: CustomOps | None) -> dict[str, Callable[..., list[Value]]]:
    """The functions as the importer calls them."""
    for op, function in (functions or {}).items():
        if not callable(function):
            raise Error(f"the custom op '{op}' must be a function, not {function!r}")
    return {op: functools.partial(_apply, f) for op, f in (functions or {}).items()}
