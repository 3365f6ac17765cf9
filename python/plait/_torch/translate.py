"""Adds the nodes of an FX graph to a graph of Plait's."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.fx import GraphModule, Node

from plait import _core
from plait._array import Array, value_of
from plait._core import Error, Size, Value, ops
from plait._torch import lowerings, nodes
from plait._torch.nodes import example_of, name_of
from plait._torch.symbols import Symbols
from plait._torch.table import LOWERINGS, Call
from plait._torch.tensors import DTYPES, NUMBERS, SYMBOLIC, Unsupported, objection_to, to_numpy
from plait._trees import tree_map

__all__ = ["Translator", "lowerings"]

# The functions that a user supplies, by the names of their ops.
Supplied = Mapping[str, Callable[..., Any]]

_IN_THE_RESULT = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking"}


def find_supplied(op: Any, supplied: Supplied) -> Callable[..., Any] | None:
    name = name_of(op)
    return supplied.get(name) or supplied.get(name.partition(".")[0] + ".*")


def objection_to_node(node: Node, supplied: Supplied) -> str | None:
    """Why it cannot be lowered, as far as that is plain without trying. It may be empty."""
    if name_of(node.target) not in LOWERINGS and not find_supplied(node.target, supplied):
        return ""
    examples = [example_of(x) for x in (node, *node.all_input_nodes) if x.op != "get_attr"]
    return objection_to(examples)


@dataclass
class Translator:
    """Lowers nodes one by one. `fetch` gives the value of any node that it has not met."""

    graph: _core.Graph
    symbols: Symbols
    fetch: Callable[[Node], Any]
    supplied: Supplied
    make_key: Callable[[], Value]
    # The inputs that are updated in place.
    state: frozenset[Node] = frozenset()
    values: dict[Node, Any] = field(default_factory=dict)
    # Each node that could not be lowered, with the reason.
    failures: dict[Node, str] = field(default_factory=dict)
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def value(self, node: Node) -> Any:
        if node not in self.values:
            self.values[node] = self.fetch(node)
        return self.values[node]

    def lower(self, node: Node) -> None:
        """If that fails, new inputs stand in for the results, so that all failures are found."""
        example = example_of(node)
        try:
            results = self._apply(node)
            self.values[node] = self._conform_all(node, results)
        except Error as error:
            self.failures[node] = str(error)
            self.values[node] = tree_map(self._stand_in, example)

    def run_all(self, module: GraphModule) -> None:
        for node in module.graph.nodes:
            if node.op == "call_function" and not nodes.is_arithmetic(node):
                self.lower(node)

    def call_body(self, body: GraphModule, arguments: Sequence[Any]) -> list[Value]:
        """The results of a branch or loop body."""
        inner = Translator(self.graph, self.symbols, self.constant, self.supplied, self._no_key)
        placeholders = body.graph.find_nodes(op="placeholder")
        inner.values.update(zip(placeholders, arguments, strict=True))
        inner.run_all(body)
        for node, reason in inner.failures.items():
            raise Unsupported(f"{name_of(node.target)} in a body{reason and ', with '}{reason}")
        results = body.graph.output_node().args[0]
        return [inner.scalar_or_tensor(x) for x in _core.flatten(results) if x is not None]

    def scalar_or_tensor(self, argument: Any) -> Value:
        example = example_of(argument)
        return self.symbols.value(example) if isinstance(example, NUMBERS) else self.value(argument)

    def constant(self, node: Node) -> Any:
        attribute = nodes.attribute_of(node)
        is_tensor = isinstance(attribute, torch.Tensor)
        return self.graph.constant(to_numpy(attribute)) if is_tensor else attribute

    def random_key(self) -> Value:
        return ops.fold_key(self.make_key(), next(self._numbers))

    def _no_key(self) -> Value:
        raise Unsupported("random numbers")

    def _apply(self, node: Node) -> Any:
        if nodes.is_getitem(node):
            return self.value(node.args[0])[node.args[1]]
        if (objection := objection_to_node(node, self.supplied)) is not None:
            raise Unsupported(objection)
        if function := find_supplied(node.target, self.supplied):
            return self._call_supplied(node, function)
        args, kwargs = self._arguments(node, _IN_THE_RESULT)
        if kwargs.pop("generator", None) is not None:
            raise Unsupported("a generator of its own")
        self.graph.locate(nodes.source_line(node))
        return LOWERINGS[name_of(node.target)](Call(node, self), *args, **kwargs)

    def _call_supplied(self, node: Node, function: Callable[..., Any]) -> Any:
        def wrap(x: Any) -> Any:
            return Array(x) if isinstance(x, Value) else DTYPES.get(x, x)

        args, kwargs = tree_map(wrap, self._arguments(node, set()))
        results = tree_map(value_of, function(*args, **kwargs))
        wanted, got = _core.flatten(example_of(node)), _core.flatten(results)
        if [x.ndim for x in wanted] != [x.ndim for x in got]:
            raise Error(f"a function that gives {got} for {[list(x.shape) for x in wanted]}")
        return results

    def _arguments(self, node: Node, omitted: set[str]) -> tuple[list[Any], dict[str, Any]]:
        if not isinstance(node.target, torch._ops.OpOverload):
            return [self._convert(x, as_size=True) for x in node.args], dict(node.kwargs)
        args, kwargs = [], {}
        for position, parameter in enumerate(node.target._schema.arguments):
            given = node.kwargs.get(parameter.name, parameter.default_value)
            given = node.args[position] if position < len(node.args) else given
            converted = self._convert(given, as_size="int" in str(parameter.type))
            if not parameter.kwarg_only:
                args.append(converted)
            elif parameter.name not in omitted:
                kwargs[parameter.name] = converted
        return args, kwargs

    def _convert(self, argument: Any, as_size: bool) -> Any:
        if isinstance(argument, list | tuple):
            return [self._convert(item, as_size) for item in argument]
        example = example_of(argument)
        if isinstance(example, SYMBOLIC):
            is_size = as_size and isinstance(example, torch.SymInt)
            return (self.symbols.size if is_size else self.symbols.value)(example)
        is_computed = isinstance(argument, Node) and not isinstance(example, NUMBERS)
        return self.value(argument) if is_computed else example

    def _conform_all(self, node: Node, results: Any) -> Any:
        example = example_of(node)
        if not isinstance(example, list | tuple):
            return self._conform(results, example)
        missing = [i for i, x in enumerate(example) if i >= len(results) or results[i] is None]
        for i in missing:
            if isinstance(example[i], torch.Tensor) and nodes.is_read(node, i):
                raise Unsupported(f"a use of its result {i}")
        return [
            None if i in missing else self._conform(results[i], x) for i, x in enumerate(example)
        ]

    def _conform(self, result: Value | None, example: Any) -> Value | None:
        if result is None or example is None:
            return None
        if not isinstance(example, torch.Tensor):
            self.symbols.bind_value(example, result)
            return result
        result = result.astype(DTYPES[example.dtype])
        if result.ndim != example.ndim:
            return result.reshape(self.symbols.shape(example.shape))
        for size, actual in zip(example.shape, result.shape, strict=True):
            self.symbols.bind_size(size, actual)
        return ops.with_shape(result, self.symbols.shape(example.shape))

    def _stand_in(self, example: Any) -> Value | None:
        name = f"missing {id(self)} {next(self._numbers)}"
        if isinstance(example, SYMBOLIC):
            dtype = np.float64 if isinstance(example, torch.SymFloat) else np.int64
            return self._conform(self.graph.input(name, dtype, []), example)
        if not isinstance(example, torch.Tensor):
            return None
        shape = [
            n if isinstance(n, int) else Size(f"{name} {i}") for i, n in enumerate(example.shape)
        ]
        for size, symbol in zip(example.shape, shape, strict=True):
            self.symbols.bind_size(size, symbol)
        return self.graph.input(name, DTYPES.get(example.dtype, np.float32), shape)
