"""Which arguments are the inputs when a function runs outside a trace."""

import functools
import inspect
import pickle
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NewType, ParamSpec, TypeAlias, TypeVar

from plait import _tracing
from plait._array import Operand

# An operand whose values decide the shape of the result.
if TYPE_CHECKING:
    Decisive: TypeAlias = Operand
else:
    Decisive = NewType("Decisive", object)


def _is_input(parameter: inspect.Parameter) -> bool:
    is_passed_on = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return is_passed_on or "Operand" in str(parameter.annotation)


P = ParamSpec("P")
R = TypeVar("R")


def traceable(function: Callable[P, R]) -> Callable[P, R]:
    """Outside a trace, makes a call run at once. Only parameters of type `Operand` are traced.

    The others, such as shapes and axes, may be NumPy arrays too. They pass as bytes, so that the
    program is compiled for their values.
    """
    signature = inspect.signature(function)
    inputs = {name for name, parameter in signature.parameters.items() if _is_input(parameter)}

    @_tracing.traceable
    def run(operands: dict[str, Any], others: bytes) -> R:
        call = inspect.BoundArguments(signature, operands | pickle.loads(others))
        return function(*call.args, **call.kwargs)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if _tracing.current_graph():
            return function(*args, **kwargs)
        others = signature.bind(*args, **kwargs).arguments
        operands = {name: others.pop(name) for name in list(others) if name in inputs}
        return run(operands, pickle.dumps(others))

    return call
