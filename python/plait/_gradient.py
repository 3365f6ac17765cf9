"""Derivatives. docs/differentiation.md has the conventions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from plait import _core
from plait._array import Array, as_array, result, value_of
from plait._core import Error, Traced
from plait._function import Function
from plait._tracing import current_graph, traceable
from plait._trees import as_pair, flatten, leaves_like, map_present, tree_map
from plait.numpy import asarray

Pullback: TypeAlias = Callable[[Any], tuple[Any, ...]]


class _Variable:
    """An argument that is differentiated by. The function gets `array`."""

    def __init__(self, given: Any) -> None:
        self.given = as_array(given)
        self.value = _core.watch(self.given.value)
        self.array = Array(self.value, weak=self.given.weak, scalar=self.given.scalar)
        self.array._strides, self.array._refusal = self.given._strides, self.given._refusal

    def pass_writes_on(self) -> None:
        if self.array.value is not self.value:
            self.given[...] = self.array


def _linearize(
    function: Callable[..., Any], primals: Any, has_aux: bool
) -> tuple[Any, Any, Pullback]:
    """The function's output, what else it returns, and its pullback."""
    arguments = map_present(_Variable, primals)
    variables = [x for x in flatten(arguments) if x]
    returned = function(*map_present(lambda x: x.array, arguments))
    output, aux = as_pair(returned, "with has_aux, the function") if has_aux else (returned, None)
    for variable in variables:
        variable.pass_writes_on()
    outputs = map_present(value_of, output)

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        given = leaves_like(
            outputs, cotangent, "an output and its cotangent are nested differently"
        )
        pairs = [
            (y, c) for y, c in zip(flatten(outputs), given, strict=True) if y and c is not None
        ]
        cotangents = [_cotangent(y, c) for y, c in pairs]
        found = iter(
            _core.gradient([y for y, _ in pairs], cotangents, [x.value for x in variables])
        )
        return tuple(map_present(lambda _: result(next(found)), arguments))

    return output, aux, pullback


def _cotangent(output: _core.Value, given: Any) -> _core.Value:
    array = as_array(given)
    return (asarray(array, output.dtype) if array.weak else array).value


def _check_scalar(output: Any) -> None:
    if output is None or not _core.is_leaf(output):
        kind = type(output).__name__
        raise Error(f"a gradient needs a float scalar, not a {kind}; use has_aux=True or plait.vjp")
    if (y := as_array(output)).ndim or y.dtype.kind in "biu":
        raise Error(f"a gradient needs a float scalar, not {y!r}; reduce it, or use plait.vjp")


def _positions(argnums: int | Sequence[int], count: int) -> list[int]:
    numbers = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    positions = [number % count for number in numbers if -count <= number < count]
    if len(set(positions)) != len(numbers):
        raise Error(
            f"argnums={argnums} does not name distinct ones of {count} positional arguments"
        )
    return positions


def _differentiate(
    function: Callable[..., Any], argnums: int | Sequence[int], has_aux: bool, with_value: bool
) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def derivative(*args: Any, **kwargs: Any) -> Any:
        positions = _positions(argnums, len(args))

        def partial(*chosen: Any) -> Any:
            replaced = dict(enumerate(args)) | dict(zip(positions, chosen, strict=True))
            return function(*replaced.values(), **kwargs)

        output, aux, pullback = _linearize(partial, tuple(args[i] for i in positions), has_aux)
        _check_scalar(output)
        gradients = pullback(1.0)
        gradient = gradients if isinstance(argnums, Sequence) else gradients[0]
        if with_value:
            return (output, aux) if has_aux else output, gradient
        return (gradient, aux) if has_aux else gradient

    return Function(derivative, traced=Traced.FLOATS)  # Integers and bools stay Python's.


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """The gradient of a function that returns a float scalar.

    Args:
        argnums: The positional argument to differentiate by, which may be nested tuples, lists and
            dicts. With a sequence, the result is a tuple of gradients.
        has_aux: The function returns `(scalar, aux)`, and the result is `(gradient, aux)`.
    """
    return _differentiate(function, argnums, has_aux, with_value=False)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `grad`, but gives `(value, gradient)`, or with `has_aux` `((value, aux), gradient)`."""
    return _differentiate(function, argnums, has_aux, with_value=True)


@traceable
def _apply(function: Callable[..., Any], primals: Any, has_aux: bool) -> tuple[Any, Any]:
    return _linearize(function, primals, has_aux)[:2]


@traceable
def _pull_back(function: Callable[..., Any], primals: Any, has_aux: bool, cotangent: Any) -> Any:
    return _linearize(function, primals, has_aux)[2](cotangent)


def _copy(tree: Any) -> Any:
    return tree_map(lambda x: x.copy() if isinstance(x, np.ndarray) else x, tree)


def vjp(function: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Gives `(function(*primals), pullback)`, and with `has_aux` the auxiliary result third.

    `pullback` takes a cotangent like the output, and returns a tuple with one for each primal.
    Outside a trace it computes the function again.
    """
    if current_graph():
        output, aux, pullback = _linearize(function, primals, has_aux)
    else:
        kept = _copy(primals)
        output, aux = _apply(function, primals, has_aux)

        def pullback(cotangent: Any, /) -> Any:
            return _pull_back(function, _copy(kept), has_aux, cotangent)

    return (output, pullback, aux) if has_aux else (output, pullback)


@traceable
def stop_gradient(tree: Any) -> Any:
    """The same values, which every derivative takes for constants."""

    def stop(x: Any) -> Any:
        if not isinstance(x, Array):
            return x
        return Array(_core.stop_gradient(x.value), weak=x.weak, scalar=x.scalar)

    return tree_map(stop, tree)
