"""Views that are given by strides, which are read from the memory of the tensor under them."""

import math
from collections.abc import Sequence

import torch

from plait import _core
from plait._core import Value, ops, provably_at_most
from plait._torch.nodes import base_of, example_of
from plait._torch.symbols import Extent
from plait._torch.table import Call, is_number, lowers
from plait._torch.tensors import Unsupported, dense_order, from_memory


def extent_of(sizes: Sequence[Extent], strides: Sequence[Extent]) -> Extent:
    """The elements from the first of a view that is not empty to its last."""
    return 1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))


def _positions(graph: _core.Graph, sizes: Sequence[Extent], strides: Sequence[Extent]) -> Value:
    positions = ops.size_scalar(graph, 0)
    for axis, (size, stride) in enumerate(zip(sizes, strides, strict=True)):
        positions = positions + (ops.iota(graph, size) * stride).along_axis(axis, len(sizes))
    return positions


def _box_around(sizes: Sequence[Extent], strides: Sequence[int]) -> list[Extent] | None:
    """The dense shape that these falling strides pick a corner of, if there is one."""
    box = [*sizes[:1]]
    for size, outer, stride in zip([*sizes[1:], 1], strides, [*strides[1:], 1], strict=True):
        if outer % stride or not provably_at_most(size, outer // stride):
            return None
        box.append(outer // stride)
    return box


def strided_view(
    graph: _core.Graph, memory: Value, sizes: Sequence[Extent], strides: Sequence[Extent]
) -> Value:
    """A view of a vector from its start. Where it can be, it is movement, which kernels fuse."""
    moving = [
        i for i in range(len(sizes)) if not is_number(sizes[i], 1) and not is_number(strides[i], 0)
    ]
    fixed = {i: stride for i in moving if isinstance(stride := strides[i], int)}
    order = sorted(fixed, key=fixed.__getitem__, reverse=True)
    box = _box_around([sizes[i] for i in order], [fixed[i] for i in order]) if order else None
    if box is None or len(fixed) < len(moving):
        return memory.take(_positions(graph, sizes, strides), 0)
    zero = graph.constant(0).astype(memory.dtype)
    view = ops.pad_with(memory, [0], [math.prod(box) - memory.shape[0]], zero).reshape(box)
    for axis, size in enumerate([*(sizes[i] for i in order), 1]):
        view = view.narrow(axis, 0, size)
    others = [i for i in range(len(sizes)) if i not in order]
    view = view.reshape([*[1] * len(others), *view.shape[:-1]])
    return from_memory(view, others + order).broadcast_to(sizes)


def _memory(
    op: Call, base: torch.fx.Node, offset: Extent | None
) -> tuple[Value, list[int], Extent]:
    """The elements of `base` as they lie, the order of its axes, and where a view starts."""
    size, example = op.translator.symbols.size, example_of(base)
    if (order := dense_order(example)) is None or example.dtype != op.example.dtype:
        raise Unsupported("a view of a tensor that is not dense")
    start = size(example_of(op.node.args[0]).storage_offset()) if offset is None else offset
    stored = op.translator.value(base).permute(order)
    return stored, order, start - size(example.storage_offset())


@lowers("as_strided")
def _as_strided(
    op: Call, _x: Value, sizes: Sequence[Extent], strides: Sequence[Extent], offset: Extent | None
) -> Value:
    if any(is_number(size, 0) for size in sizes):
        return op.full(sizes, 0)
    stored, _, start = _memory(op, base_of(op.node), offset)
    memory = stored.reshape([-1]).narrow(0, start, extent_of(sizes, strides))
    return strided_view(op.graph, memory, sizes, strides)


@lowers("as_strided_scatter")
def _as_strided_scatter(
    op: Call,
    _x: Value,
    part: Value,
    sizes: Sequence[Extent],
    strides: Sequence[Extent],
    offset: Extent | None,
) -> Value:
    stored, order, start = _memory(op, op.node.args[0], offset)
    if not is_number(op.translator.symbols.size(op.example.storage_offset()), 0):
        raise Unsupported("a tensor that starts within its storage")
    positions = _positions(op.graph, sizes, strides) + start
    memory = stored.reshape([-1]).scatter([positions], part, ops.Reduction.replace, 0)
    return from_memory(memory.reshape(stored.shape), order)


@lowers("diagonal_scatter")
def _diagonal_scatter(op: Call, x: Value, part: Value, offset: int, dim1: int, dim2: int) -> Value:
    positions = ops.diagonal(op.iota(math.prod(x.shape)).reshape(x.shape), offset, dim1, dim2)
    return x.reshape([-1]).scatter([positions], part, ops.Reduction.replace, 0).reshape(x.shape)
