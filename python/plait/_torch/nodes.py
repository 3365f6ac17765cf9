"""Questions about the nodes of an FX graph of ATen ops."""

import operator
import re
from typing import Any

import torch
from torch.fx import Node

from plait._torch.tensors import NUMBERS

aten = torch.ops.aten

_FRAME = re.compile(r'File "(.*)", line (\d+)')
_TORCH = torch.__path__[0] + "/"


def example_of(argument: Any) -> Any:
    """The fake tensor or the number that a node gave while it was traced."""
    return argument.meta.get("val") if isinstance(argument, Node) else argument


def name_of(target: Any) -> str:
    """Such as `aten::add.Tensor`."""
    if isinstance(target, torch._ops.HigherOrderOperator):
        return f"higher_order::{target.name()}"
    if isinstance(target, torch._ops.OpOverload):
        return str(target.name())
    return str(getattr(target, "__name__", target))


def source_line(node: Node) -> str:
    """The innermost line outside PyTorch that led to the node, or else the node's name."""
    frames = _FRAME.findall(node.stack_trace or "")
    lines = [f for f in frames if not f[0].startswith(_TORCH)] or frames
    return ":".join(lines[-1]) if lines else str(node.name)


def is_getitem(node: Node) -> bool:
    return node.target is operator.getitem


def is_tangent(node: Node) -> bool:
    """Whether it is a gradient that a backward graph is given."""
    return bool(node.name.startswith("tangents_")) and isinstance(example_of(node), torch.Tensor)


def is_view(node: Node) -> bool:
    """Whether the result shares the memory of the first argument, which it leaves as it is."""
    if is_getitem(node):
        return is_view(node.args[0])
    return isinstance(node.target, torch._ops.OpOverload) and node.target.is_view


def base_of(node: Node) -> Node:
    """The node that made the memory which `node` is a view of."""
    while is_view(node):
        node = node.args[0]
    return node


def is_arithmetic(node: Node) -> bool:
    """Whether it gives a number that follows from sizes and other numbers."""
    if node.op != "call_function" or not isinstance(example_of(node), NUMBERS):
        return False
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target.name().startswith("aten::sym_"))
    return not is_getitem(node)


def is_read(node: Node, result: int) -> bool:
    """Whether anything uses this one of the node's several results."""
    return any(not is_getitem(x) or (x.args[1] == result and x.users) for x in node.users)


def attribute_of(node: Node) -> Any:
    return operator.attrgetter(node.target)(node.graph.owning_module)
