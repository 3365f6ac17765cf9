"""Mutable arrays and their views, over the immutable values of a graph.

A view knows how to read itself out of its base, and how to make a new base with other elements in
its place. A write passes that way down to the array at the root, whose value it replaces.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from plait._core import Error, Size, Value, ops, same_shape
from plait._tracing import current_scope

Shape: TypeAlias = tuple[int | Size, ...]
Read: TypeAlias = Callable[[Value], Value]
Write: TypeAlias = Callable[[Value, Value], Value]


@dataclass(frozen=True, slots=True)
class _View:
    base: "Storage"
    root: "Storage"
    seen: Value  # The root's value when the view was made.
    read: Read
    write: Write


class Storage:
    """The elements of an array."""

    def __init__(self, value: Value) -> None:
        self._value = value
        self._view: _View | None = None
        self._strides: Shape | None = None  # None if row-major.
        self._refusal: str | None = None  # Why it cannot be written to.
        self._scope = current_scope()

    @property
    def value(self) -> Value:
        """The current contents."""
        array, reads = self, []
        while array._view and array._view.seen is not array._view.root._value:
            reads.append(array._view.read)
            array = array._view.base
        value = array._value
        value.check()
        for read in reversed(reads):
            value = read(value)
        return value

    def _replace(self, value: Value) -> None:
        """Makes `value`, which has the array's type, its contents."""
        if self._refusal:
            raise Error(self._refusal)
        if (self._view.root if self._view else self)._scope is not current_scope():
            raise Error(
                "a branch or a loop's body cannot write to an array from outside it; carry the "
                "array through the loop, or write to a copy and return that"
            )
        array = self
        while view := array._view:
            value = view.write(view.base.value, value)
            array = view.base
        array._value = value

    def _layout(self) -> tuple[Shape, Shape]:
        """The shape, and the strides that NumPy would have, in elements."""
        shape = self._value.shape
        return shape, ops.strides_like(shape, []) if self._strides is None else self._strides

    def _set_strides(self, strides: Shape) -> Self:
        is_row_major = same_shape(strides, ops.strides_like(self._value.shape, []))
        self._strides = None if is_row_major else strides
        return self

    def _is_laid_out_as(self, other: "Storage") -> bool:
        """Whether two arrays of one shape have the same strides, where those matter."""
        (shape, mine), theirs = self._layout(), other._layout()[1]
        axes = zip(shape, mine, theirs, strict=True)
        return all(same_shape([size], [1]) or same_shape([a], [b]) for size, a, b in axes)

    def _ordered_like(self, operands: Sequence["Storage"]) -> Self:
        """Gives a new array the order in memory that its operands have."""
        if any(x._strides is not None for x in operands):
            self._set_strides(ops.strides_like(self._value.shape, [x._layout() for x in operands]))
        return self

    def _make_view(self, read: Read, write: Write) -> Self:
        root = self._view.root if self._view else self
        view = type(self)(read(self.value))
        view._view = _View(self, root, root._value, read, write)
        view._refusal = self._refusal
        return view

    def _make_read_only_view(self, read: Read, maker: str) -> Self:
        view = self._make_view(read, lambda base, _: base)
        view._refusal = f"the result of {maker} is read-only; write to a copy of it"
        return view
