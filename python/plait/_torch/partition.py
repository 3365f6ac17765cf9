"""Turns a graph of ATen ops into an outer graph, which calls segments and what Plait lacks."""

import operator
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch import fx
from torch.fx import GraphModule, Node
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from plait._torch import nodes, runtime
from plait._torch.nodes import example_of
from plait._torch.plan import Plan
from plait._torch.segment import Segment
from plait._torch.settings import Settings
from plait._torch.symbols import bare_symbol
from plait._torch.tensors import SYMBOLIC, Order, Unsupported, are_equal, dense_order

# It takes the arguments in a list, which it empties so that they can be freed early.
Compiled = Callable[[list[Any]], Any]


@dataclass(frozen=True)
class Role:
    """What a graph is for."""

    # How many of the first results the user's code gets. None stands for all.
    visible: int | None = None
    # By name, the tensors that pass from a forward to a backward graph in an order of Plait's.
    orders: Mapping[str, Order] = field(default_factory=dict)
    frozen: Mapping[Node, torch.Tensor] = field(default_factory=dict)


def _in_memory(tangent: torch.Tensor) -> torch.Tensor:
    """No guard keeps lazy zeros or a lazy negation out of a backward graph."""
    return tangent.clone() if tangent._is_zerotensor() else tangent.resolve_neg()


def _find_sources(graph: fx.Graph) -> dict[sympy.Symbol, tuple[Node, tuple[Any, ...]]]:
    """For each symbol, the first node that has it, and the method that reads it from a tensor."""
    found: dict[sympy.Symbol | None, tuple[Node, tuple[Any, ...]]] = {}
    inputs = graph.find_nodes(op="placeholder")
    tensors = [x for x in inputs if isinstance(example_of(x), torch.Tensor)]
    for node in [*tensors, *(x for x in graph.nodes if not nodes.is_arithmetic(x))]:
        example = example_of(node)
        if isinstance(example, torch.SymBool):
            for symbol in example.node.expr.free_symbols:
                found.setdefault(symbol, (node, ("__int__",)))
        elif isinstance(example, torch.Tensor):
            for axis, size in enumerate(example.shape):
                found.setdefault(bare_symbol(size), (node, ("size", axis)))
            for axis, stride in enumerate(
                example.stride() if example.layout == torch.strided else ()
            ):
                found.setdefault(bare_symbol(stride), (node, ("stride", axis)))
        else:
            found.setdefault(bare_symbol(example), (node, ()))
    return {symbol: source for symbol, source in found.items() if symbol is not None}


class Partition:
    """One attempt. If a lowering fails, the next leaves that node to PyTorch."""

    def __init__(self, module: GraphModule, settings: Settings, role: Role, plan: Plan) -> None:
        self.settings, self.plan, self.frozen = settings, plan, role.frozen
        self._module, self._orders = module, role.orders
        self._visible = {
            x
            for result in plan.results[: role.visible]
            if isinstance(result, Node)
            for x in (result, nodes.base_of(result))
        }
        self._sources = _find_sources(module.graph)
        self.outer = fx.Graph()
        self._stored = {
            x: self.outer.placeholder(x.name) for x in module.graph.find_nodes(op="placeholder")
        }
        for node in filter(nodes.is_tangent, self._stored):
            self._stored[node] = self.outer.call_function(_in_memory, (self._stored[node],))
        self._exact: dict[Node, Node] = {}
        self._dense_orders: dict[Node, Order | None] = {}
        self._owners: dict[Node, Segment] = {}
        self._calls: dict[Segment, Node] = {}

    def build(self) -> GraphModule | dict[Node, str]:
        """The outer graph, or else the nodes that could not be lowered."""
        with ExitStack() as graphs:
            for stage in self.plan.stages():
                if isinstance(stage, Node):
                    self._copy(stage)
                else:
                    self._add_segment(stage, graphs)
            self.outer.output([self._result(x) for x in self.plan.results])
            if failures := {x: why for each in self._calls for x, why in each.failures.items()}:
                return failures
            for segment, call in reversed(self._calls.items()):  # The open graphs are a stack.
                call.target = segment.compile()
        self.outer.set_codegen(fx.graph._BoxedCodeGen())
        return GraphModule(self._module, self.outer)

    def is_visible(self, node: Node) -> bool:
        return node in self._visible

    def order_of(self, node: Node) -> Order | None:
        if node not in self._dense_orders:
            self._dense_orders[node] = self._orders.get(node.name) or dense_order(example_of(node))
        return self._dense_orders[node]

    def source_of(self, symbol: sympy.Symbol) -> Node:
        if symbol not in self._sources:
            raise Unsupported(f"the size {symbol}, which no tensor has")
        return self._sources[symbol][0]

    def symbol(self, symbol: sympy.Symbol) -> Node:
        source, reader = self.stored(self.source_of(symbol)), self._sources[symbol][1]
        return self.outer.call_method(reader[0], (source, *reader[1:])) if reader else source

    def number(self, number: Any) -> Node | int:
        if not isinstance(number, SYMBOLIC) or number.node.expr.is_Integer:
            return int(number)
        tracer, expr = fx.proxy.GraphAppendingTracer(self.outer), number.node.expr
        known = {symbol: fx.Proxy(self.symbol(symbol), tracer) for symbol in expr.free_symbols}
        return sympy_interp(PythonReferenceAnalysis, known, expr).node

    def stored(self, node: Node) -> Node:
        """The node's value in the outer graph, in the order of `order_of`."""
        missing = [node]
        while missing:  # Views and arithmetic may come in long chains.
            last = missing[-1]
            if last in self._stored:
                missing.pop()
            elif last in self._owners:
                self._stored[last] = self._take_result(last)
            elif operands := [x for x in last.all_input_nodes if x not in self._stored]:
                missing += operands
            else:
                self._copy(last)
        return self._stored[node]

    def _exactly(self, node: Node) -> Node:
        """The same with the very strides that PyTorch's ops were traced for."""
        if node not in self._exact:
            example, stored = example_of(node), self.stored(node)
            if node.name in self._orders or (node in self._owners and _lies_oddly(example)):
                strides = list(map(self.number, example.stride()))
                arguments = stored, strides, self.number(example.storage_offset())
                stored = self.outer.call_function(runtime.with_strides, arguments)
            self._exact[node] = stored
        return self._exact[node]

    def _result(self, result: Any) -> Any:
        if not isinstance(result, Node):
            return result
        is_saved = result.name in self._orders and result.op != "placeholder"
        return self.stored(result) if is_saved else self._exactly(result)

    def _copy(self, node: Node) -> None:
        operands = {x: self._exactly(x) for x in node.all_input_nodes}
        self._stored[node] = self.outer.node_copy(node, operands.__getitem__)

    def _add_segment(self, members: list[Node], graphs: ExitStack) -> None:
        segment = Segment(self, members)
        graphs.callback(segment.graph.end)
        segment.lower()
        arguments = tuple(argument for argument, _ in segment.arguments.values())
        self._calls[segment] = self.outer.call_function(runtime.launcher, arguments, name="segment")
        self._owners.update(dict.fromkeys(members, segment))

    def _take_result(self, node: Node) -> Node:
        segment = self._owners[node]
        with self.outer.inserting_after(call := self._calls[segment]):
            result = self.outer.call_function(operator.getitem, (call, segment.result_number(node)))
        is_number = not isinstance(example_of(node), torch.Tensor)
        return self.outer.call_method("item", (result,)) if is_number else result


def _lies_oddly(example: Any) -> bool:
    """Whether a segment's result differs from what PyTorch would allocate."""
    if not isinstance(example, torch.Tensor):
        return False
    return dense_order(example) is None or not are_equal(example.storage_offset(), 0)


def compile_graph(
    module: GraphModule, settings: Settings, role: Role, report: Callable[[dict[Node, str]], None]
) -> Compiled:
    """`report` is told of the nodes that Plait lacks."""
    failures: dict[Node, str] = {}
    while True:
        plan = Plan(module.graph, settings.supplied, failures)
        outcome = Partition(module, settings, role, plan).build()
        if isinstance(outcome, GraphModule):
            break
        failures |= outcome
    report(plan.lacking)
    forward = outcome.forward

    def run(arguments: list[Any]) -> Any:
        return forward(arguments)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run
