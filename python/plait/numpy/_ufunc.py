"""Universal functions. frontend/array/numpy has their rules."""

from typing import Any

from numpy.typing import DTypeLike

from plait._array import Array, Operand, argument, as_array, as_items, result
from plait._core import ops
from plait._tracing import traceable
from plait.numpy._arguments import (
    Axes,
    as_axes,
    as_axis,
    as_casting,
    as_mask,
    as_target,
    deliver,
)


def reduce_options(
    x: Array,
    axis: Axes,
    dtype: DTypeLike | None,
    keepdims: bool,
    where: Operand = True,
    initial: Operand | None = None,
) -> ops.ReduceOptions:
    axes = [] if not x.ndim and axis in (0, -1) else as_axes(axis, x.ndim)
    first = None if initial is None else argument(initial)
    return ops.ReduceOptions(axes, bool(keepdims), dtype, as_mask(where), first)


class Ufunc:
    """A function of `nin` arrays, which broadcast, that is applied to each element."""

    def __init__(self, name: str, nin: int, doc: str) -> None:
        self.__name__, self.nin, self.__doc__ = name, nin, doc

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    @traceable
    def __call__(
        self,
        *operands: Operand,
        out: Operand | None = None,
        where: Operand = True,
        casting: str = "same_kind",
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Computes in `dtype`, and writes to the elements of `out` that `where` picks."""
        if len(operands) == self.nin + 1 and out is None:
            operands, out = operands[:-1], operands[-1]
        arrays = [as_array(x) for x in operands]
        target = None if out is None else as_target(out)
        value = ops.ufunc(
            self.__name__,
            [argument(x) for x in arrays],
            dtype,
            as_casting(casting),
            None if target is None else target.value,
            as_mask(where),
        )
        if target is None:
            return result(value, *([] if self.__name__ == "matmul" else arrays))
        target._replace(value)
        return target

    @traceable
    def reduce(
        self,
        array: Operand,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Operand | None = None,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Array:
        """Combines the elements along axes."""
        x = as_array(array)
        dtype = self._reduction_type(x, dtype, out)
        options = reduce_options(x, axis, dtype, keepdims, where, initial)
        return deliver(ops.reduce(self.__name__, x.value, options), out, self.__name__, "unsafe")

    @traceable
    def accumulate(
        self,
        array: Operand,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Operand | None = None,
    ) -> Array:
        """Combines each element with all before it on an axis."""
        x = as_array(array)
        dtype = self._reduction_type(x, dtype, out)
        value = ops.accumulate(self.__name__, x.value, as_axis(axis, x.ndim), dtype)
        return deliver(value, out, self.__name__, "unsafe")

    @traceable
    def outer(self, a: Operand, b: Operand, /, **options: Any) -> Array:
        """Applies the function to every pair of an element of `a` and one of `b`."""
        x, y = as_array(a), as_array(b)
        return self(x.reshape(x.shape + (1,) * y.ndim), y.reshape(y.shape), **options)

    @traceable
    def at(self, a: Operand, indices: Any, b: Operand, /) -> None:
        """Combines `b` into `a[indices]`, once for each time that an element is named."""
        target = as_target(a)
        target._replace(ops.ufunc_at(self.__name__, target.value, as_items(indices), argument(b)))

    def _reduction_type(
        self, x: Array, dtype: DTypeLike | None, out: Operand | None
    ) -> DTypeLike | None:
        """By default it holds both the input and `out`."""
        if dtype is not None or out is None or self.__name__.startswith("logical_"):
            return dtype
        return ops.result_type([(x.value, False), argument(as_target(out))])
