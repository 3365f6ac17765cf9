"""The table of lowerings, and what each of them is given.

A lowering takes a `Call` and then the op's arguments as its schema orders them, with the defaults
filled in. Tensors are values, integers are sizes, and other symbolic numbers are scalar values.
What the result's type already says, such as `dtype=` and `device=`, is left out. The results are
converted to the element types and shapes that PyTorch has worked out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import torch
from numpy.typing import DTypeLike
from torch.fx import Node

from plait import _core
from plait._core import Size, Value, ops
from plait._torch.nodes import example_of
from plait._torch.symbols import Extent
from plait._torch.tensors import DTYPES, DType, Unsupported, widened

if TYPE_CHECKING:
    from plait._torch.translate import Translator

Scalar: TypeAlias = float | Value
Lowering = TypeVar("Lowering", bound=Callable[..., Any])

LOWERINGS: dict[str, Callable[..., Any]] = {}


def lowers(names: str) -> Callable[[Lowering], Lowering]:
    """Enters a function for overloads such as "mm add.Tensor prims::iota"."""

    def enter(function: Lowering) -> Lowering:
        for name in names.split():
            LOWERINGS[name if "::" in name else f"aten::{name}"] = function
        return function

    return enter


@dataclass(frozen=True)
class Call:
    """One node. Its `dtype` and `shape` are those of its first result."""

    node: Node
    translator: "Translator"

    @property
    def graph(self) -> _core.Graph:
        return self.translator.graph

    @property
    def example(self) -> torch.Tensor:
        example = example_of(self.node)
        return example[0] if isinstance(example, list | tuple) else example

    @property
    def dtype(self) -> DType:
        return DTYPES[self.example.dtype]

    @property
    def wide_dtype(self) -> DType:
        return widened(self.dtype)

    @property
    def shape(self) -> list[Extent]:
        return self.translator.symbols.shape(self.example.shape)

    def cast(self, x: Scalar | Size, dtype: DTypeLike | None = None) -> Value:
        """A value or a number, by default with the result's element type."""
        if isinstance(x, complex):
            raise Unsupported("a complex number")
        if not isinstance(x, Value):
            x = ops.size_scalar(self.graph, x) if isinstance(x, Size) else self.graph.constant(x)
        return x.astype(self.dtype if dtype is None else dtype)

    def full(self, shape: Sequence[Extent], x: Scalar, dtype: DTypeLike | None = None) -> Value:
        return self.cast(x, dtype).broadcast_to(shape)

    def iota(self, size: Extent) -> Value:
        return ops.iota(self.graph, size)


def is_number(size: Any, number: float) -> bool:
    """Unlike `==`, it does not raise for a symbolic size."""
    return isinstance(size, int | float) and size == number


def at_least_1d(x: Value) -> Value:
    """PyTorch lets a scalar have an axis 0."""
    return x if x.ndim else x.reshape([1])


def pull_back(
    function: Callable[..., Value], inputs: Sequence[Value | None], cotangent: Value
) -> list[Value | None]:
    """A backward op by Plait's own differentiation: a gradient for each input that is given."""
    variables = [x and _core.watch(x) for x in inputs]
    result = function(*variables)
    cotangent = ops.with_shape(cotangent.astype(result.dtype), result.shape)
    gradients = iter(_core.gradient([result], [cotangent], [x for x in variables if x]))
    return [x and next(gradients) for x in variables]
