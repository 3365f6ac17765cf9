"""Results that are views of an input which the graph updates."""

from typing import Any

import torch
from torch._functorch._aot_autograd.descriptors import PlainAOTOutput
from torch._functorch._aot_autograd.schemas import OutputType
from torch.fx import GraphModule, Node

from plait._torch import nodes
from plait._torch.nodes import aten

_OF_INPUTS = (OutputType.alias_of_input, OutputType.is_input)


def view_updated_inputs(module: GraphModule) -> None:
    """AOTAutograd writes them as views of the new value, which would have to be stored twice."""
    graph, facts = module.graph, torch._guards.TracingContext.get().fw_metadata
    updates = {
        x.args[1]: x for x in graph.find_nodes(op="call_function", target=aten.copy_.default)
    }

    def moved(node: Node) -> Node:
        if node in updates:
            return updates[node]
        return graph.node_copy(node, lambda x: moved(x) if x is node.args[0] else x)

    def is_of_input(origin: Any) -> bool:
        is_plain = isinstance(origin, PlainAOTOutput)
        return is_plain and facts.output_info[origin.idx].output_type in _OF_INPUTS

    end = graph.output_node()
    with graph.inserting_before(end):
        results = [
            moved(x) if is_of_input(origin) and nodes.base_of(x) in updates else x
            for x, origin in zip(end.args[0], end.meta["desc"], strict=True)
        ]
    end.args = (results,)
