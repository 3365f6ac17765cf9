"""Tells the user which ops Plait lacks."""

import warnings

from torch.fx import Node

from plait._core import Error
from plait._torch.nodes import name_of, source_line

already_named: set[str] = set()


def _describe(node: Node, reason: str) -> str:
    return name_of(node.target) + (f" ({reason})" if reason else "")


def refuse(lacking: dict[Node, str]) -> None:
    lines: dict[str, dict[str, None]] = {}
    for node, reason in lacking.items():
        lines.setdefault(_describe(node, reason), {})[source_line(node)] = None
    if listed := "".join(f"\n  {op} at {', '.join(places)}" for op, places in lines.items()):
        raise Error(f"Plait lacks these ops; give each a traced function in `custom_ops`:{listed}")


def warn(lacking: dict[Node, str]) -> None:
    """Each op is named once."""
    for node, reason in lacking.items():
        if (name := name_of(node.target)) not in already_named:
            already_named.add(name)
            place, op = source_line(node), _describe(node, reason)
            warnings.warn(f"Plait lacks {op}, so it runs in PyTorch: {place}", stacklevel=1)
