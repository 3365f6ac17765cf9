"""Runs a function on traced arrays, to make a program of it."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plait import _core
from plait._array import Array, TracerError, as_array
from plait._bytecode import is_users
from plait._core import Error, Form, Size
from plait._trees import Path, flatten, rebuild, with_paths

# What a result may hold besides arrays. It is the same in every call.
_CONSTANTS = (type(None), int, float, complex, str, bytes, np.dtype, type)


@dataclass(frozen=True)
class Leaf:
    """A leaf of the arguments of a call."""

    name: str
    value: Any
    shape: tuple[int | Size, ...] | None  # None if it is static.


@dataclass(frozen=True)
class Recording:
    program: _core.Program
    result: Any  # With None for each output.
    slots: list[tuple[int, int, Form]]  # A leaf of the result, and the output that it is.


@dataclass(frozen=True)
class _Input:
    name: str
    array: Array
    first: _core.Value


def record(function: Callable[..., Any], call: Any, leaves: list[Leaf]) -> Recording:
    """`call` is a pair of positional and keyword arguments, whose leaves `leaves` describes."""
    graph = _core.Graph.begin(getattr(function, "__name__", "function"))
    try:
        names = Names()
        inputs = [x.shape is not None and _enter(graph, names.claim(x.name), x) for x in leaves]
        given = [x.array if x else leaf.value for x, leaf in zip(inputs, leaves, strict=True)]
        result = _call(function, rebuild(call, given))
        return _finish(graph, names, [x for x in inputs if x], result)
    except Error as error:
        _locate(error)
        raise
    except ValueError as error:
        # When an element is assigned, NumPy hides our advice behind a remark about sequences.
        if isinstance(error.__cause__, TracerError) and "with a sequence" in str(error):
            advice = error.__cause__.with_traceback(error.__traceback__)
            _locate(advice)
            raise advice from None
        raise
    finally:
        graph.end()


def name_of(path: Path) -> str:
    return ".".join(map(str, path))


class Names(set[str]):
    def claim(self, name: str) -> str:
        while name in self:
            name += "_"
        self.add(name)
        return name


def _enter(graph: _core.Graph, name: str, leaf: Leaf) -> _Input:
    kind, elements = type(leaf.value), _core.borrow_array(leaf.value)
    if issubclass(kind, np.ma.MaskedArray | np.matrix):
        raise Error(f"'{name}' is a {kind.__name__}, whose rules differ; pass a plain NumPy array")
    value = graph.input(name, elements.dtype, leaf.shape or ())
    array = Array(value, weak=kind in (bool, int, float), scalar=issubclass(kind, np.generic))
    if isinstance(elements, np.ndarray) and not elements.flags.c_contiguous:
        array._set_strides(tuple(stride // elements.itemsize for stride in elements.strides))
    if not array.scalar and not issubclass(kind, np.ndarray):
        array._refusal = f"'{name}' is a {kind.__name__}; only NumPy arrays are updated in place"
    return _Input(name, array, value)


def _call(function: Callable[..., Any], call: Any) -> Any:
    before = with_paths(call)
    result = function(*call[0], **call[1])
    after = dict(with_paths(call))
    if len(after) != len(before) or any(after.get(path, after) is not x for path, x in before):
        raise Error(
            "the function changes the items of a list or dict that it was given, which its caller "
            "would not see; return a new one, or write into the arrays, as in d[key][...] = x"
        )
    return result


def _finish(graph: _core.Graph, names: Names, inputs: list[_Input], result: Any) -> Recording:
    """The outputs are the arrays of the result, then the other arguments that were written to."""
    updated = {id(x.array): x for x in inputs if x.array.value is not x.first}
    outputs: list[tuple[str, _core.Value]] = []
    tied: dict[int, int] = {}

    def add_output(name: str, array: Array) -> int:
        if id(array) in tied:
            return tied[id(array)]
        if argument := updated.get(id(array)):
            tied[id(array)] = len(outputs)
            graph.tie(argument.first, len(outputs))
        outputs.append((names.claim(name), array.value))
        return len(outputs) - 1

    names.clear()
    slots, constants = [], flatten(result)
    for position, (path, leaf) in enumerate(with_paths(result)):
        if (array := _as_result(leaf)) is not None:
            slots.append((position, add_output(output_name(path), array), _form_of(array)))
            constants[position] = None
    for argument in updated.values():
        add_output(argument.name, argument.array)
    return Recording(graph.finish(outputs), rebuild(result, constants), slots)


def _as_result(leaf: Any) -> Array | None:
    if isinstance(leaf, Array | Size | np.ndarray | np.generic):
        return as_array(leaf)
    if isinstance(leaf, _CONSTANTS):
        return None
    raise Error(
        f"a traced function cannot return a {type(leaf).__name__}; return arrays and numbers, "
        "in tuples, named tuples, lists and dicts"
    )


def output_name(path: Path) -> str:
    return name_of(path) if path and isinstance(path[0], str) else f"output{name_of(path)}"


def _form_of(array: Array) -> Form:
    return Form.NUMBER if array.weak else Form.SCALAR if array.scalar else Form.ARRAY


def _locate(error: Error) -> None:
    """Starts the message with the line of the user's code that caused it."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    if users := [f"{file}:{line}: " for file, line in places if is_users(file)]:
        error.args = (users[-1] + str(error).removeprefix(users[-1]),)
