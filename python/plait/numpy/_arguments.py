"""The forms in which NumPy takes shapes, axes and options."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from plait._array import Array, Operand, argument, as_array, as_size, result, value_of
from plait._core import Error, Size, Value, ops
from plait._storage import Shape

Axes: TypeAlias = int | Sequence[int] | None
ShapeLike: TypeAlias = int | Size | Sequence[int | Size]


def as_tuple(x: Any) -> tuple[Any, ...]:
    """The items of a sequence, or one thing alone."""
    is_scalar = isinstance(x, Array | np.ndarray) and not x.ndim
    return tuple(x) if isinstance(x, Iterable) and not is_scalar else (x,)


def as_shape(shape: ShapeLike) -> Shape:
    return tuple(map(as_size, as_tuple(shape)))


def as_axes(axes: Axes, rank: int) -> list[int]:
    """Distinct axes that are not negative. None means all."""
    if axes is None:
        return list(range(rank))
    return ops.normalize_axes([operator.index(axis) for axis in as_tuple(axes)], rank)


def as_axis(axis: int, rank: int) -> int:
    return as_axes(operator.index(axis), rank)[0]


def along(a: Operand, axis: int | None) -> tuple[Array, int]:
    """An array and one of its axes. Without an axis, the array is flattened."""
    array = as_array(a)
    if axis is None or not array.ndim:
        array = array.reshape(-1)
    return array, as_axis(axis or 0, array.ndim)


def on_axis(axis: int, item: Any) -> tuple[Any, ...]:
    """The index that applies `item` to one axis, which is not negative."""
    return (slice(None),) * axis + (item,)


def one_of(name: str, given: Any, choices: Iterable[Any]) -> None:
    """Refuses an option that is not implemented."""
    if given not in choices:
        raise Error(f"{name}={given!r} is not supported; use {' or '.join(map(repr, choices))}")


def check_device(device: str | None) -> None:
    one_of("device", device, (None, "cpu"))


def as_casting(casting: str) -> ops.Casting:
    one_of("casting", casting, ("no", "equiv", "safe", "same_kind", "unsafe"))
    return ops.Casting["no" if casting == "equiv" else casting]


def cast(x: Operand, dtype: DTypeLike, casting: str = "unsafe") -> Value:
    return ops.convert(argument(x), dtype, as_casting(casting))


def promoted(arrays: Iterable[Operand]) -> list[Value]:
    """In one element type. Python numbers count as arrays."""
    return ops.promote([(value_of(x), False) for x in arrays])


def as_inexact(x: Operand) -> Array:
    """Anything but floats becomes float64."""
    array = as_array(x)
    return array.astype(np.float64) if array.dtype.kind in "biu" else array


def as_mask(where: Operand) -> Value | None:
    return None if where is True else value_of(where)


def as_target(out: Any) -> Array:
    """The array that `out=` names."""
    if isinstance(out, tuple) and len(out) == 1:
        out = out[0]
    if not isinstance(out, Array | np.ndarray):
        raise ops.OperandError(f"only an array can be written to, not {type(out).__name__}")
    return as_array(out)


def deliver(value: Value, out: Operand | None, name: str, casting: str = "same_kind") -> Array:
    """The result of the function `name`, which goes into `out` if there is one."""
    if out is None:
        return result(value)
    target = as_target(out)
    target._replace(ops.store(value, target.value, as_casting(casting), name))
    return target
