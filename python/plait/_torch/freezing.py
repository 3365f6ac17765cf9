"""Compiles a graph with its weights as constants, and again if it is called with other weights."""

import functools
import operator
import warnings
import weakref
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._dynamo.source import UnspecializedParamBufferSource
from torch._functorch._aot_autograd.descriptors import PlainAOTInput
from torch.fx import GraphModule, Node
from torch.optim.optimizer import register_optimizer_step_post_hook

from plait._torch.nodes import aten, example_of
from plait._torch.partition import Compiled

_MOST_CHANGES = 8
_VERSION = operator.attrgetter("_version")


def find_weights(traced: GraphModule, arguments: Sequence[Any]) -> set[int]:
    """The positions of the parameters and buffers among the arguments of Dynamo's graph."""

    def is_buffer(node: Node) -> bool:
        source = getattr(node, "_dynamo_source", None)
        return isinstance(getattr(source, "base", None), UnspecializedParamBufferSource)

    pairs = zip(traced.graph.find_nodes(op="placeholder"), arguments, strict=False)
    return {
        i
        for i, (x, given) in enumerate(pairs)
        if isinstance(given, torch.nn.Parameter) or is_buffer(x)
    }


def _can_freeze(node: Node, weights: Collection[int]) -> bool:
    origin, example = node.meta["desc"], example_of(node)
    is_argument = isinstance(origin, PlainAOTInput)
    return (
        (origin.idx in weights if is_argument else origin.is_param() or origin.is_buffer())
        and all(isinstance(size, int) for size in example.shape)
        and all(user.target is not aten.copy_.default for user in node.users)
    )


def _count_fused_step(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    for group in optimizer.param_groups:
        if group.get("fused") and not torch.compiler.is_compiling():
            torch.autograd.graph.increment_version(group["params"])


@functools.cache
def _watch_optimizers() -> None:
    """A fused step writes parameters and, unlike any other, leaves their versions as they are."""
    register_optimizer_step_post_hook(_count_fused_step)


@dataclass(frozen=True)
class _Entry:
    run: Compiled
    versions: list[int]
    held: list[Any]  # The storages, so that no others get their addresses, and watches on tensors.


class Frozen:
    """Dynamo uses one graph for all modules of a class, so each set of weights has its own code."""

    _boxed_call = True

    def __init__(
        self,
        module: GraphModule,
        weights: Collection[int],
        compile_with: Callable[[dict[Node, torch.Tensor]], Compiled],
    ) -> None:
        inputs = enumerate(module.graph.find_nodes(op="placeholder"))
        self._inputs = {i: node for i, node in inputs if _can_freeze(node, weights)}
        self._compile_with = compile_with
        self._entries: dict[tuple[int, ...], _Entry] = {}
        self._changes = 0
        _watch_optimizers()

    def __call__(self, arguments: list[Any]) -> Any:
        tensors = [arguments[i] for i in self._inputs]
        addresses = tuple(map(torch.Tensor.data_ptr, tensors))
        entry = self._entries.get(addresses)
        if entry and entry.versions == list(map(_VERSION, tensors)):
            return entry.run(arguments)
        self._forget(addresses)
        # What was made under `inference_mode` has no version to watch.
        kept = {i: x for i, x in self._inputs.items() if not arguments[i].is_inference()}
        if kept and self._changes >= _MOST_CHANGES:
            warnings.warn("frozen weights keep changing, so Plait has thawed them", stacklevel=1)
            kept = {}
        if len(kept) < len(self._inputs):
            self._inputs, self._entries = kept, {}
            return self(arguments)
        run = self._compile_with(dict(zip(self._inputs.values(), tensors, strict=True)))
        watches = [weakref.ref(x, lambda _: self._forget(addresses)) for x in tensors]
        held = [*watches, *(x.untyped_storage() for x in tensors)]
        self._entries[addresses] = _Entry(run, list(map(_VERSION, tensors)), held)
        return run(arguments)

    def _forget(self, addresses: tuple[int, ...]) -> None:
        self._changes += self._entries.pop(addresses, None) is not None
