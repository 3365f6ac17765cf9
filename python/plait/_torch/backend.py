"""`torch.compile(model, backend="plait")`. PyTorch finds `backend` through an entry point."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule, Node

from plait._torch import aliases, decompositions, freezing, lacking, training
from plait._torch.partition import Compiled, Role, compile_graph
from plait._torch.settings import Settings
from plait._torch.tensors import Order


class _Compilers:
    """For the graphs that AOTAutograd makes of one of Dynamo's."""

    def __init__(self, settings: Settings, weights: set[int]) -> None:
        self._settings, self._weights = settings, weights
        self._orders: dict[str, Order] = {}
        self._visible = 0

    def inference(self, module: GraphModule, _examples: object) -> Compiled:
        aliases.view_updated_inputs(module)
        if not self._settings.freeze:
            return self._compile(module, Role())

        def compile_with(frozen: dict[Node, torch.Tensor]) -> Compiled:
            return self._compile(module, Role(frozen=frozen))

        return freezing.Frozen(module, self._weights, compile_with)

    def partition(self, *args: Any, num_fwd_outputs: int, **kwargs: Any) -> Any:
        self._visible = num_fwd_outputs
        supplied = self._settings.supplied
        return training.partition(supplied, *args, num_fwd_outputs=num_fwd_outputs, **kwargs)

    def forward(self, module: GraphModule, _examples: object) -> Compiled:
        self._orders = training.saved_orders(module, self._visible)
        return self._compile(module, Role(self._visible, self._orders))

    def backward(self, module: GraphModule, _examples: object) -> Compiled:
        saved = {node.name for node in module.graph.find_nodes(op="placeholder")}
        orders = {name: order for name, order in self._orders.items() if name in saved}
        return self._compile(module, Role(0, orders))

    def _compile(self, module: GraphModule, role: Role) -> Compiled:
        report = lacking.warn if self._settings.fallback else lacking.refuse
        return compile_graph(module, self._settings, role, report)


def backend(
    traced: GraphModule,
    arguments: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Plait has one `mode`, and takes any, since libraries pass Inductor's."""
    settings = Settings.of(options)
    compilers = _Compilers(settings, freezing.find_weights(traced, arguments))
    compile_traced: Callable[..., Callable[..., Any]] = aot_autograd(
        inference_compiler=compilers.inference,
        fw_compiler=compilers.forward,
        bw_compiler=compilers.backward,
        partition_fn=compilers.partition,
        decompositions=decompositions.after_autograd(settings.supplied),
        keep_inference_input_mutations=True,
    )
    return compile_traced(traced, arguments)


# `torch.compiler.reset` calls it.
backend.reset = lacking.already_named.clear  # type: ignore[attr-defined]
