"""What a forward graph saves for its backward graph, and in which order of axes."""

from typing import Any

import torch
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node

from plait._torch import nodes
from plait._torch.lowerings.attention import FUSED
from plait._torch.nodes import aten, example_of, name_of
from plait._torch.tensors import Order
from plait._torch.translate import Supplied, find_supplied, objection_to_node

# The operands of backward ops that their lowerings do without, and that so need not be saved.
_UNREAD = {
    "aten::max_pool2d_with_indices_backward": "indices",
    "aten::max_pool3d_with_indices_backward": "indices",
} | {
    f"aten::{name}_backward": "out logsumexp cum_seq_q cum_seq_k philox_seed philox_offset"
    for name in FUSED
}


def _drop_unread(node: Node) -> None:
    names = [parameter.name for parameter in node.target._schema.arguments]
    given = dict(zip(names, node.args, strict=False))
    unread = "running_mean running_var" if given.get("train") else _UNREAD.get(name_of(node.target))
    if unread and not given.get("dropout_p"):
        node.args = tuple(None if name in unread.split() else x for name, x in given.items())


def partition(supplied: Supplied, joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    for node in joint.graph.nodes:
        is_candidate = name_of(node.target) in (*_UNREAD, "aten::native_batch_norm_backward")
        is_lowered = is_candidate and objection_to_node(node, {}) is None
        if is_lowered and not find_supplied(node.target, supplied):
            _drop_unread(node)
    joint.graph.eliminate_dead_code()
    with torch._functorch.config.patch(recompute_views=True):
        return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _follow(node: Node, orders: dict[Node, Order]) -> Order | None:
    """The order that Plait's layout pass is likely to give a result."""
    example = example_of(node)
    first = example[0] if isinstance(example, list | tuple) and example else example
    if not isinstance(first, torch.Tensor):
        return None
    if node.target is aten.convolution.default:
        return [0, *range(2, first.ndim), 1]
    order = next((orders[x] for x in node.all_input_nodes if x in orders), None)
    if order is None or len(order) != first.ndim or node.target is aten.view.default:
        return None
    if node.target is aten.permute.default:
        axes = [axis % first.ndim for axis in node.args[1]]
        return [axes.index(axis) for axis in order]
    return order


def saved_orders(forward: GraphModule, visible: int) -> dict[str, Order]:
    """Images stay channels-last between the two graphs, as they are within each."""
    orders: dict[Node, Order] = {}
    for node in forward.graph.nodes:
        if order := _follow(node, orders):
            orders[node] = order
    results = forward.graph.output_node().args[0]
    seen = {nodes.base_of(x) for x in results[:visible] if isinstance(x, Node)}
    return {
        x.name: orders[x]
        for x in results[visible:]
        if x in orders and x not in seen and not nodes.is_view(x)
    }
