"""Ops that rearrange elements in a way that sizes alone decide."""

from collections.abc import Sequence

from plait._core import Value, max_size, min_size, ops, provably_at_most
from plait._torch.nodes import base_of
from plait._torch.symbols import Extent
from plait._torch.table import Call, Scalar, at_least_1d, is_number, lowers, pull_back

_NO_END = 1 << 40  # No size is larger.

# Tracing takes every size to be at least 2, and an exported program has no guard for that.
_TOO_SHORT = "the program was traced for a longer axis"


@lowers("alias detach clone lift_fresh lift_fresh_copy")
def _same(op: Call, x: Value) -> Value:
    return x


@lowers("view squeeze squeeze.dim squeeze.dims unsqueeze")
def _reshape(op: Call, x: Value, *_how: object) -> Value:
    return x.reshape(op.shape)


@lowers("expand")
def _expand(op: Call, x: Value, _size: object, implicit: bool) -> Value:
    return x.broadcast_to(op.shape)


@lowers("prims::broadcast_in_dim")
def _broadcast(op: Call, x: Value, shape: Sequence[Extent], axes: Sequence[int]) -> Value:
    return ops.expand_dims(x, [i for i in range(len(shape)) if i not in axes]).broadcast_to(shape)


@lowers("permute")
def _permute(op: Call, x: Value, dims: Sequence[int]) -> Value:
    return x.permute(dims)


@lowers("flip")
def _flip(op: Call, x: Value, dims: Sequence[int]) -> Value:
    return x.flip(dims) if x.ndim else x


@lowers("repeat")
def _repeat(op: Call, x: Value, repeats: Sequence[Extent]) -> Value:
    return ops.tile(ops.expand_dims(x, range(len(repeats) - x.ndim)), repeats)


@lowers("cat")
def _cat(op: Call, tensors: Sequence[Value], dim: int) -> Value:
    """An empty vector may stand beside tensors of any rank."""
    kept = [op.cast(x) for x in tensors if x.ndim != 1 or not is_number(x.shape[0], 0)]
    return ops.concatenate(kept, dim) if kept else op.full(op.shape, 0)


@lowers("split_with_sizes")
def _split(op: Call, x: Value, sizes: Sequence[Extent], dim: int) -> list[Value]:
    return x.split(sizes, dim) if sizes else []


def _sides(x: Value, amounts: Sequence[Extent]) -> tuple[list[Extent], list[Extent]]:
    """PyTorch lists the amounts in pairs, from the last axis on."""
    pairs = [*amounts, *[0] * (2 * x.ndim - len(amounts))]
    return pairs[::2][::-1], pairs[1::2][::-1]


@lowers("replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward")
def _edge_pad_backward(op: Call, grad: Value, x: Value, amounts: Sequence[Extent]) -> Value | None:
    low, high = _sides(x, amounts)
    return pull_back(lambda x: ops.pad(x, low, high, ops.PadMode.edge), [x.widen()], grad)[0]


@lowers("constant_pad_nd")
def _pad(op: Call, x: Value, amounts: Sequence[Extent], fill: Scalar) -> Value:
    return ops.pad_with(x, *_sides(x, amounts), op.cast(fill))


@lowers("diagonal")
def _diagonal(op: Call, x: Value, offset: int, dim1: int, dim2: int) -> Value:
    return ops.diagonal(x, offset, dim1, dim2)


@lowers("unfold")
def _unfold(op: Call, x: Value, dim: int, size: int, step: int) -> Value:
    if size == 0:
        return op.full(op.shape, 0)
    axis = dim % max(x.ndim, 1)
    windows = ops.unfold(at_least_1d(x), [axis], [size])
    return windows.take_span(axis, 0, (windows.shape[axis] + step - 1) // step, step)


@lowers("select.int")
def _select(op: Call, x: Value, dim: int, index: Extent) -> Value:
    return x.take_one(index, dim)


def _position(index: Extent | None, default: Extent, size: Extent) -> Extent:
    """Where an end of a slice lies on its axis, or beyond it."""
    if index is None:
        return default
    if provably_at_most(0, index):
        return size if provably_at_most(min_size(size, _NO_END), index) else index
    return max_size(index + size * min_size(max_size(-index, 0), 1), 0)


@lowers("slice.Tensor")
def _slice(
    op: Call, x: Value, dim: int, start: Extent | None, end: Extent | None, step: int
) -> Value:
    size = x.shape[dim]
    first, stop = _position(start, 0, size), min_size(_position(end, size, size), size)
    count = max_size((stop - first + step - 1) // step, 0)
    op.translator.symbols.bind_size(op.example.shape[dim], count)
    op.graph.require(count - op.shape[dim], _TOO_SHORT)
    if isinstance(start, int) and start < 0 and step == 1 and provably_at_most(size, stop):
        first = size - op.shape[dim]
    return x.take_span(dim, first, op.shape[dim], step)


def _replace(op: Call, x: Value, part: Value, dim: int, first: Extent, step: int) -> Value:
    # A scatter touches only the new part of an input that is updated, and the other form fuses.
    if base_of(op.node.args[0]) in op.translator.state:
        positions = op.iota(part.shape[dim]) * step + first
        return x.scatter([positions], part, ops.Reduction.replace, dim)
    op.graph.require((x.shape[dim] - first + step - 1) // step - part.shape[dim], _TOO_SHORT)
    return x.replace_span(dim, first, step, op.cast(part))


@lowers("slice_scatter")
def _slice_scatter(
    op: Call, x: Value, part: Value, dim: int, start: Extent | None, _end: object, step: int
) -> Value:
    size = x.shape[dim]
    return _replace(op, x, part, dim, min_size(_position(start, 0, size), size), step)


@lowers("select_scatter")
def _select_scatter(op: Call, x: Value, part: Value, dim: int, index: Extent) -> Value:
    x.take_one(index, dim)  # It refuses an index that is out of range.
    return _replace(op, x, ops.expand_dims(part, [dim]), dim, _position(index, 0, x.shape[dim]), 1)
