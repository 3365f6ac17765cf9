"""Some consecutive nodes of a graph as one program of Plait's, which takes PyTorch's tensors."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
import torch
from torch.fx import Node

from plait import _core
from plait._core import Size, Value, ops
from plait._torch import runtime
from plait._torch.lowerings.strided import extent_of, strided_view
from plait._torch.nodes import aten, example_of
from plait._torch.symbols import Symbols, bare_symbol
from plait._torch.tensors import DTYPES, Order, from_memory, objection_to, to_numpy
from plait._torch.translate import Translator

if TYPE_CHECKING:
    from plait._torch.partition import Partition


class Segment:
    """Its graph stays open, so that what comes later can ask for more results."""

    def __init__(self, whole: "Partition", members: list[Node]) -> None:
        self._whole, self._members = whole, members
        self.graph = _core.Graph.begin("torch.compile")
        self._symbols = Symbols(self.graph, self._fetch_symbol)
        self._translator = Translator(
            self.graph,
            self._symbols,
            self._fetch,
            whole.settings.supplied,
            functools.cache(self._key),
            whole.plan.state,
        )
        self.failures = self._translator.failures
        # What the outer graph passes for each input, and the order of its axes.
        self.arguments: dict[str, tuple[Node, Order]] = {}
        self._stored: dict[Node, Value] = {}
        self._results: dict[Node, int] = {}

    def lower(self) -> None:
        for node in self._members:
            self._translator.lower(node)
            if node.target is aten.copy_.default:
                self.result_number(node)

    def result_number(self, node: Node) -> int:
        return self._results.setdefault(node, len(self._results))

    def compile(self) -> Callable[..., list[torch.Tensor]]:
        outputs, orders = [], []
        for node, number in self._results.items():
            is_update = node.target is aten.copy_.default
            if is_update:
                self.graph.tie(self._stored[node.args[0]], number)
            orders.append(self._order_of(node.args[0] if is_update else node))
            value = self._translator.value(node).permute(orders[-1])
            if is_update:
                value = ops.with_shape(value, self._stored[node.args[0]].shape)
            outputs.append((node.name, value))
        examples = _core.flatten([example_of(node) for node in self._members])
        is_on_gpu = any(isinstance(x, torch.Tensor) and x.is_cuda for x in examples)
        compiler = self._whole.settings.compiler("cuda" if is_on_gpu else "cpu")
        runner = compiler.compile(self.graph.finish(outputs))
        inputs = [order for _, order in self.arguments.values()]
        return runtime.launcher(runner, inputs, orders, list(map(self._allocator, self._results)))

    def _order_of(self, node: Node) -> Order:
        example = example_of(node)
        if not isinstance(example, torch.Tensor):
            return []
        order = self._whole.order_of(node)
        return range(example.ndim) if order is None else order

    def _allocator(self, node: Node) -> Callable[..., torch.Tensor] | None:
        """What callers see is PyTorch's memory. The rest comes from a pool, without page faults."""
        example = example_of(node)
        if not isinstance(example, torch.Tensor):
            return None
        if not example.is_cuda and not self._whole.is_visible(node):
            return None
        return functools.partial(torch.empty_strided, dtype=example.dtype, device=example.device)

    def _input(self, name: str, dtype: Any, shape: Any, argument: Node, order: Order) -> Value:
        while name in self.arguments:
            name += "_"
        self.arguments[name] = argument, order
        return self.graph.input(name, dtype, shape)

    def _key(self) -> Value:
        argument = self._whole.outer.call_function(runtime.random_key)
        return self._input("random_key", np.int64, [], argument, []).astype(np.uint64)

    def _fetch(self, node: Node) -> Any:
        if node.op == "get_attr":
            return self._translator.constant(node)
        if node in self._whole.frozen:
            return self.graph.weight(to_numpy(self._whole.frozen[node]), node.name)
        views = []
        while node not in self._translator.values and self._whole.plan.is_free_view(node):
            views.append(node)
            node = node.args[0]
        if not views:
            order = self._whole.order_of(node)
            return self._enter_strided(node) if order is None else self._enter_dense(node, order)
        for view in reversed(views):
            self._translator.lower(view)
        return self._translator.values[views[0]]

    def _enter_dense(self, node: Node, order: Order) -> Value:
        example = example_of(node)
        axes = [self._symbols.port_size(x, f"{node.name}.{i}") for i, x in enumerate(example.shape)]
        shape, argument = [axes[axis] for axis in order], self._whole.stored(node)
        self._stored[node] = self._input(node.name, DTYPES[example.dtype], shape, argument, order)
        value = self._translator.values[node] = from_memory(self._stored[node], order)
        return ops.with_shape(value, self._symbols.shape(example.shape))

    def _enter_strided(self, node: Node) -> Value:
        """A tensor with gaps or overlaps comes as all the memory from its start to its end."""
        example = example_of(node)
        sizes, strides = self._symbols.shape(example.shape), self._symbols.shape(example.stride())
        extent = extent_of(sizes, strides)
        length = extent if isinstance(extent, int) else Size(f"{node.name}.extent")
        arguments = self._whole.stored(node), list(map(self._whole.number, example.stride()))
        argument = self._whole.outer.call_function(runtime.memory_under, arguments)
        memory = self._input(node.name, DTYPES[example.dtype], [length], argument, [0])
        return strided_view(self.graph, ops.with_shape(memory, [extent]), sizes, strides)

    def _fetch_symbol(self, symbol: sympy.Symbol, as_size: bool) -> None:
        source = self._whole.source_of(symbol)
        example = example_of(source)
        has_axis = isinstance(example, torch.Tensor) and symbol in map(bare_symbol, example.shape)
        if has_axis and not objection_to(example) and self._whole.order_of(source) is not None:
            self._translator.value(source)
        elif as_size:
            size = self._pass_size(symbol, 1)
            is_signed = self._symbols.may_be_negative(symbol)
            self._symbols.sizes[symbol] = size - self._pass_size(symbol, -1) if is_signed else size
        else:
            dtype = torch.int64 if symbol.is_integer else torch.float64
            arguments = self._whole.symbol(symbol), dtype
            argument = self._whole.outer.call_function(runtime.scalar, arguments)
            self._symbols.values[symbol] = self._input(symbol.name, DTYPES[dtype], [], argument, [])

    def _pass_size(self, symbol: sympy.Symbol, sign: int) -> Size:
        name = symbol.name if sign > 0 else f"minus_{symbol.name}"
        arguments = self._whole.symbol(symbol), sign
        argument = self._whole.outer.call_function(runtime.size_carrier, arguments)
        self._input(name, np.bool_, [Size(name), 0], argument, [0, 1])
        return Size(name)
