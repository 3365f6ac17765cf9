"""Ops that pick elements by positions or masks in other tensors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from plait._core import Value, ops
from plait._torch.lowerings.products import p_norm
from plait._torch.table import Call, Scalar, at_least_1d, is_number, lowers
from plait._torch.tensors import Unsupported, is_float

# How each kind of scatter combines, and the element that changes nothing.
_REDUCTIONS = {
    "sum": (ops.Reduction.add, 0),
    "add": (ops.Reduction.add, 0),
    "mean": (ops.Reduction.add, 0),
    "prod": (ops.Reduction.mul, 1),
    "multiply": (ops.Reduction.mul, 1),
    "amin": (ops.Reduction.min, math.inf),
    "amax": (ops.Reduction.max, -math.inf),
}


def _positions(index: Value) -> Value:
    """Only subscripts count negative indices from the end."""
    return ops.checked(index.astype(np.int64), index >= 0, "an index is negative")


def _is_empty(x: Value) -> bool:
    return any(is_number(size, 0) for size in x.shape)


@lowers("embedding")
def _embedding(op: Call, table: Value, index: Value, *_for_gradients: object) -> Value:
    return table.take(_positions(index), 0)


@lowers("embedding_renorm")
def _embedding_renorm(op: Call, table: Value, index: Value, largest: float, p: float) -> Value:
    rows = table.take(index, 0).widen()
    norms = p_norm(rows, p)
    factors = ops.expand_dims((norms > largest).select(largest / (norms + 1e-7), 1), [-1])
    return table.scatter([index], rows * factors, ops.Reduction.replace, 0)


@lowers("index_select")
def _index_select(op: Call, x: Value, dim: int, index: Value) -> Value:
    return at_least_1d(x).take(_positions(at_least_1d(index)), dim)


@lowers("gather")
def _gather(op: Call, x: Value, dim: int, index: Value, sparse_grad: bool) -> Value:
    if _is_empty(index):
        return op.full(op.shape, 0)
    return at_least_1d(x).take_along_axis(_positions(at_least_1d(index)), dim)


@lowers("scatter.src scatter.value scatter.reduce scatter.value_reduce scatter_reduce.two")
def _scatter(
    op: Call,
    x: Value,
    dim: int,
    index: Value,
    source: Scalar,
    reduce: str | None = None,
    include_self: bool = True,
) -> Value:
    if _is_empty(index):
        return x
    x, index, updates = at_least_1d(x), _positions(at_least_1d(index)), op.cast(source)
    for axis in range(updates.ndim):
        updates = updates.narrow(axis, 0, index.shape[axis])
    if reduce is None:
        return x.put_along_axis(index, updates, dim, ops.Reduction.replace)

    def combined(into: Value, values: Value) -> Value:
        if not include_self:
            into = into.put_along_axis(
                index, op.cast(neutral, into.dtype), dim, ops.Reduction.replace
            )
        return into.put_along_axis(index, values, dim, reduction)

    reduction, neutral = _REDUCTIONS[reduce]
    total = combined(x.astype(np.int32) if x.dtype == np.bool_ else x.widen(), updates)
    if x.dtype == np.bool_:
        return total > 0
    if reduce != "mean":
        return total
    counts = combined(op.full(x.shape, 1, np.int64), op.cast(1, np.int64))
    return total / counts if is_float(x.dtype) else total // counts


@lowers("scatter_add")
def _scatter_add(op: Call, x: Value, dim: int, index: Value, source: Value) -> Value:
    return _scatter(op, x, dim, index, source, "sum")


def _nonzero(x: Value) -> list[Value]:
    flags = at_least_1d(x).astype(np.bool_)
    return ops.nonzero(flags, ops.size_from(flags.astype(np.int64).sum(range(flags.ndim))), 0)


@lowers("nonzero")
def _coordinates(op: Call, x: Value) -> Value:
    return ops.stack(_nonzero(x), 1).narrow(1, 0, x.ndim)


@lowers("masked_select")
def _masked_select(op: Call, x: Value, mask: Value) -> Value:
    shape = ops.broadcast_shapes(op.graph, x.shape, mask.shape)
    (positions,) = _nonzero(mask.broadcast_to(shape).reshape([-1]))
    return x.broadcast_to(shape).reshape([-1]).take(positions, 0)


@lowers("masked_scatter")
def _masked_scatter(op: Call, x: Value, mask: Value, source: Value) -> Value:
    if _is_empty(source):
        return ops.checked(x, ~mask, "the mask picks more elements than there are")
    flags = mask.broadcast_to(op.shape).reshape([-1])
    positions = flags.select(flags.astype(np.int64).cumsum(0) - 1, 0)
    return mask.select(source.reshape([-1]).take(positions, 0).reshape(op.shape), x)


def _is_mask(index: Value | None) -> bool:
    return index is not None and index.dtype in (np.bool_, np.uint8)


def _items(indices: Sequence[Value | None]) -> list[Any]:
    items: list[Any] = []
    for index in indices:
        if index is not None and _is_mask(index):
            if index.ndim == 0:
                raise Unsupported("a mask that is a scalar")
            items += _nonzero(index)
        else:
            items.append(index or slice(None, None, 1))
    return items


def _grid_lines(indices: Sequence[Value | None]) -> list[Value] | None:
    """The last indices as vectors, if they form a grid, as those of a resizing do."""
    given = [index for index in indices if index]
    if len(given) < 2 or None in indices[-len(given) :] or any(map(_is_mask, given)):
        return None
    for axis, index in enumerate(given):
        shape = [1] * (len(given) - index.ndim) + list(index.shape)
        if len(shape) > len(given) or any(
            not is_number(n, 1) for n in shape[:axis] + shape[axis + 1 :]
        ):
            return None
    return [index.reshape([-1]) for index in given]


@lowers("index.Tensor _unsafe_index.Tensor")
def _index(op: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    if not (lines := _grid_lines(indices)):
        return ops.subscript(x, _items(indices))
    for axis, line in enumerate(lines, len(indices) - len(lines)):
        x = x.take(line, axis)
    return x


@lowers("index_put _unsafe_index_put")
def _index_put(
    op: Call, x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool
) -> Value:
    if accumulate:
        return ops.ufunc_at("add", x.widen(), _items(indices), (values, False))
    given = [index for index in indices if index]
    if len(given) == 1 and _is_mask(given[0]):  # No size then depends on the data.
        items = [index.astype(np.bool_) if index else slice(None, None, 1) for index in indices]
        return ops.assign(x, items, (values, False))
    return ops.assign(x, _items(indices), (values, False))


@lowers("searchsorted.Tensor")
def _searchsorted(
    op: Call, ordered: Value, x: Value, *, right: bool, side: str | None, **others: Any
) -> Value:
    if others["sorter"]:
        ordered = ordered.take_along_axis(others["sorter"], -1)
    return ops.searchsorted(ordered, x, right or side == "right")


@lowers("bucketize.Tensor")
def _bucketize(op: Call, x: Value, boundaries: Value, *, out_int32: bool, right: bool) -> Value:
    return ops.searchsorted(boundaries, x, right)


@lowers("repeat_interleave.Tensor")
def _repeat_interleave(op: Call, repeats: Value, *, output_size: Any) -> Value:
    ends = _positions(repeats).cumsum(0)
    total = repeats.astype(np.int64).sum([0])
    if output_size is None:
        return ops.searchsorted(ends, op.iota(ops.size_from(total)), True)
    ends = ops.checked(ends, total.eq(output_size), "`output_size` is not the sum of the repeats")
    return ops.searchsorted(ends, op.iota(output_size), True)


@lowers("_embedding_bag _embedding_bag_forward_only")
def _embedding_bag(
    op: Call,
    table: Value,
    index: Value,
    offsets: Value,
    _scale_by_frequency: bool,
    mode: int,
    _sparse: bool,
    weights: Value | None,
    _include_last_offset: bool,
    padding: int,
) -> list[Value]:
    """Rows that belong to no bag go to a spare one."""
    bags = op.shape[0]
    rows = table.take(_positions(index), 0).widen()
    if weights:
        rows = rows * weights.along_axis(0, 2)
    owners = ops.searchsorted(offsets, op.iota(index.shape[0]), True) - 1
    owners = index.eq(padding).select(bags, owners)

    def per_bag(values: Value, kind: str) -> Value:
        reduction, neutral = _REDUCTIONS[kind]
        start = op.full([bags + 1, values.shape[1]], neutral, rows.dtype)
        return start.scatter([owners], values, reduction, 0).narrow(0, 0, bags)

    counts = per_bag(op.full([index.shape[0], 1], 1, rows.dtype), "sum")
    total = per_bag(rows, "amax" if mode == 2 else "sum")
    return [counts.eq(0).select(0, total / counts if mode == 1 else total)]


@lowers("nll_loss_backward")
def _nll_loss_backward(
    op: Call,
    grad: Value,
    x: Value,
    target: Value,
    weight: Value | None,
    reduction: int,
    ignored: int,
    total_weight: Value,
) -> Value:
    """A comparison fuses with the softmax's gradient, where PyTorch's scatter would not."""
    counts = target.ne(ignored)
    scale = grad.widen() / total_weight if reduction == 1 else grad.widen()
    if weight:
        scale = scale * weight.take(counts.select(target, 0), 0)
    is_target = ops.expand_dims(target.astype(np.int32), [-1]).eq(
        op.iota(x.shape[-1]).astype(np.int32)
    )
    return is_target.select(ops.expand_dims(counts.select(-scale, 0), [-1]), 0)
