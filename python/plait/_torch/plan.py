"""Decides who runs each node of a graph under `torch.compile`.

Plait's nodes form segments, which the nodes that run in PyTorch divide. Views and arithmetic on
sizes belong to nobody: each segment that reads one does it again, and so does PyTorch. Thus no view
is ever copied, and results share memory just as they do without compiling.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.multiprocessing.reductions import StorageWeakRef

from plait._torch import nodes
from plait._torch.nodes import aten, example_of
from plait._torch.tensors import are_equal, dense_order
from plait._torch.translate import Supplied, objection_to_node


def _is_update(node: Node) -> bool:
    return node.target is aten.copy_.default


def _reads_around_input(node: Node) -> bool:
    """Only PyTorch knows what lies in an input's storage beside the input."""
    return node.target is aten.as_strided.default and nodes.base_of(node).op == "placeholder"


def _storage_of(node: Node) -> Any:
    example = example_of(node)
    is_strided = isinstance(example, torch.Tensor) and example.layout == torch.strided
    return StorageWeakRef(example.untyped_storage()) if is_strided else None


class Plan:
    def __init__(self, graph: Graph, supplied: Supplied, failures: dict[Node, str]) -> None:
        self._calls = [node for node in graph.nodes if node.op == "call_function"]
        self.results: list[Any] = list(graph.output_node().args[0])
        # The nodes that Plait lacks, with the reasons.
        self.lacking = dict(failures)
        for node in self._calls:
            is_trivial = nodes.is_getitem(node) or nodes.is_arithmetic(node)
            if not is_trivial and (reason := objection_to_node(node, supplied)) is not None:
                self.lacking[node] = reason
        self._borrowed = set(filter(_reads_around_input, self._calls))
        self._late_updates = self._find_late_updates(graph)
        self.state = frozenset(x.args[0] for x in self._calls if _is_update(x))
        self._adopted: set[Node] = set()
        self._adopted = set(filter(self._is_whole_result, self.results))

    def stages(self) -> Iterator[Node | list[Node]]:
        """A node for PyTorch, or the nodes of a segment."""
        late = self._late_updates
        running = [x for x in self._calls if x not in late and (x in self.lacking or self.owns(x))]
        for is_ours, group in itertools.groupby(running, self.owns):
            members = list(group)
            yield from [members] if is_ours else members
        yield from late

    def owns(self, node: Node) -> bool:
        """Whether a segment computes it."""
        if node.op != "call_function" or node in self.lacking or node in self._late_updates:
            return False
        if node in self._adopted:
            return True
        if nodes.is_getitem(node):
            return self.owns(node.args[0])
        return not nodes.is_view(node) and not nodes.is_arithmetic(node)

    def is_free_view(self, node: Node) -> bool:
        """Whether a segment that reads it looks through it."""
        if nodes.is_getitem(node):
            return self.is_free_view(node.args[0])
        return nodes.is_view(node) and node not in self.lacking and node not in self._borrowed

    def _find_late_updates(self, graph: Graph) -> dict[Node, None]:
        """The inputs that a segment cannot write to are updated by PyTorch at the end."""
        strided = [
            x
            for x in graph.find_nodes(op="placeholder")
            if _storage_of(x) and dense_order(example_of(x)) is None
        ]
        views = filter(nodes.is_view, [*self._borrowed, *self.lacking])
        shared = set(map(_storage_of, [*strided, *views]))
        updates = filter(_is_update, self._calls)
        return {
            x: None
            for x in updates
            if x.args[0].op != "placeholder" or _storage_of(x.args[0]) in shared
        }

    def _is_whole_result(self, result: Any) -> bool:
        """Whether it is a view of all of a tensor that nothing else sees. It can then be stored."""
        if not isinstance(example_of(result), torch.Tensor) or not self.is_free_view(result):
            return False
        base = result
        while self.is_free_view(base) and len(base.users) == 1:
            base = base.args[0]
        return (
            len(base.users) == 1
            and self.owns(base)
            and not _is_update(base)
            and are_equal(example_of(base).numel(), example_of(result).numel())
            and dense_order(example_of(result)) is not None
        )
