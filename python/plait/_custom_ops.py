"""ONNX ops that a user supplies as functions of traced arrays."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from plait._array import Array, value_of
from plait._core import Error, Value

CustomOps: TypeAlias = Mapping[str, Callable[..., Any]]


def _apply(
    function: Callable[..., Any], inputs: list[Value | None], attributes: dict[str, Any]
) -> list[Value]:
    result = function(*(None if x is None else Array(x) for x in inputs), **attributes)
    if result is None:
        raise Error("its function returns nothing")
    return [value_of(x) for x in (result if isinstance(result, tuple | list) else [result])]


def adapt(functions: CustomOps | None) -> dict[str, Callable[..., list[Value]]]:
    """The functions as the importer calls them."""
    for op, function in (functions or {}).items():
        if not callable(function):
            raise Error(f"the custom op '{op}' must be a function, not {function!r}")
    return {op: functools.partial(_apply, f) for op, f in (functions or {}).items()}
