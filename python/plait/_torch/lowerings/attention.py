"""Scaled dot-product attention, under each name that PyTorch's dispatcher gives it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plait._core import Value, ops, same_shape
from plait._torch.lowerings.random import dropped_out
from plait._torch.nodes import is_read
from plait._torch.table import Call, is_number, lowers, pull_back
from plait._torch.tensors import Unsupported

FUSED = [
    f"_scaled_dot_product_{kind}"
    for kind in (
        "flash_attention_for_cpu",
        "flash_attention",
        "efficient_attention",
        "cudnn_attention",
    )
]


@dataclass(frozen=True)
class _Attention:
    op: Call
    query: Value
    key: Value
    value: Value
    mask: Value | None
    is_causal: bool
    scale: float | None

    def whole(self) -> Value:
        query, scale = self.query, self.scale
        if scale is None and not isinstance(query.shape[-1], int):
            query, scale = query * self._factor(), 1.0
        return ops.attention(query, self.key, self.value, self.mask, self.is_causal, scale)

    def written_out(self, dropout: float = 0.0) -> Value:
        """A query that may see no key has weights of 0, and so have its gradients."""
        scores = self.scores()
        if self.mask:
            sees = scores.ne(-math.inf).max([-1], True)
            weights = sees.select(ops.softmax(sees.select(scores, 0), -1), 0)
        else:
            weights = ops.softmax(scores, -1)
        if dropout:
            weights, _ = dropped_out(self.op, weights, dropout)
        return weights.astype(self.value.dtype) @ self._for_each_head(self.value)

    def scores(self) -> Value:
        scores = (self.query @ self._for_each_head(self.key).swap_axes(-1, -2)).widen()
        scores = scores * self._factor()
        if self.mask:
            is_bias = self.mask.dtype != np.bool_
            scores = scores + self.mask if is_bias else self.mask.select(scores, -math.inf)
        if self.is_causal:
            rows, columns = (self.op.iota(n).astype(np.int32) for n in scores.shape[-2:])
            scores = (columns <= rows.along_axis(0, 2)).select(scores, -math.inf)
        return scores

    def _factor(self) -> Value | float:
        if self.scale is not None:
            return self.scale
        return 1 / self.op.cast(self.query.shape[-1], self.query.widen().dtype).sqrt()

    def _for_each_head(self, x: Value) -> Value:
        if min(x.ndim, self.query.ndim) < 3 or is_number(self.query.shape[-3], 1):
            return x
        return ops.repeat(x, self.query.shape[-3] // x.shape[-3], -3)


def _read(
    op: Call, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[_Attention, dict[str, Any]]:
    """The ops order their arguments in different ways, but give them the same names."""
    names = (parameter.name for parameter in op.node.target._schema.arguments)
    given = dict(zip(names, args, strict=False)) | kwargs
    operands = [given[name] for name in ("query", "key", "value")]
    if op.example.device.type == "cpu":  # A GPU's halves stay on tensor cores.
        operands = [x.widen() for x in operands]
    query, key, value = operands
    mask = given.get("attn_mask") or given.get("attn_bias")
    is_square = same_shape([query.shape[-2]], [key.shape[-2]])
    is_from_the_end = op.node.target.name().removesuffix("_backward").endswith("flash_attention")
    if given["is_causal"] and is_from_the_end and not is_square:
        raise Unsupported("a causal mask that is not square")
    if given["dropout_p"] and op.node.target.name() != "aten::scaled_dot_product_attention":
        raise Unsupported("dropout")
    return _Attention(op, query, key, value, mask, given["is_causal"], given["scale"]), given


@lowers("scaled_dot_product_attention")
def _attention(op: Call, *args: Any, **kwargs: Any) -> Value:
    attention, given = _read(op, args, kwargs)
    return attention.written_out(given["dropout_p"]) if given["dropout_p"] else attention.whole()


@lowers(" ".join(FUSED))
def _fused(op: Call, *args: Any, **kwargs: Any) -> list[Value]:
    attention, _ = _read(op, args, kwargs)
    if not is_read(op.node, 1):
        return [attention.whole()]
    totals = ops.logsumexp(attention.scores(), [-1], False)
    return [attention.whole(), totals.eq(-math.inf).select(0, totals)]


@lowers(" ".join(f"{name}_backward" for name in FUSED))
def _fused_backward(op: Call, grad: Value, *args: Any, **kwargs: Any) -> list[Value | None]:
    attention, given = _read(op, (grad, *args), kwargs)
    bias = attention.mask if given.get("grad_input_mask", [False])[-1] else None

    def forward(query: Value, key: Value, value: Value, bias: Value | None) -> Value:
        mask = bias or attention.mask
        return replace(attention, query=query, key=key, value=value, mask=mask).written_out()

    return pull_back(forward, [attention.query, attention.key, attention.value, bias], grad)
