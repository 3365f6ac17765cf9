"""Python's operators on arrays, each of which is a ufunc."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import plait
from plait._core import Size

if TYPE_CHECKING:
    from plait._array import Array

Unary: TypeAlias = Callable[[Any], "Array"]
Binary: TypeAlias = Callable[[Any, Any], "Array"]

_FOREIGN_OPERANDS = (int, float, complex, Size, np.ndarray, np.generic, list, tuple, range)


def _is_python_number(x: Any) -> bool:
    if isinstance(x, plait.Array):
        return x.weak
    return isinstance(x, int | float | Size) and not isinstance(x, np.generic)


def _apply_to_numbers(name: str, *numbers: Any) -> "Array":
    """Python's own arithmetic, whose result is a Python number again."""
    if name == "power" and isinstance(numbers[1], int) and numbers[1] < 0:
        name = "float_power"
    if not name.startswith("bitwise_"):
        arrays = map(plait._array.as_array, numbers)
        numbers = tuple(x.astype(np.int64).item() if x.dtype == bool else x for x in arrays)
    return plait.Array(getattr(plait.numpy, name)(*numbers).value, weak=True)


def _apply(name: str, *operands: Any, out: Any = None) -> Any:
    if not all(isinstance(x, (Operators, *_FOREIGN_OPERANDS)) for x in operands):
        return NotImplemented
    if all(map(_is_python_number, operands)):
        return _apply_to_numbers(name, *operands)
    # NumPy's operator squares, which gives bools another type than its `power` does.
    base, exponent = operands[0], operands[-1]
    if name == "power" and type(exponent) is int and exponent == 2 and not base.scalar:
        return plait.numpy.square(base, out=out)
    return getattr(plait.numpy, name)(*operands, out=out)


def _unary(name: str) -> Unary:
    return lambda x: _apply(name, x)


def _binary(name: str) -> Binary:
    return lambda x, y: _apply(name, x, y)


def _forms(name: str) -> tuple[Binary, Binary, Binary]:
    """The plain, reflected and in-place forms of an operator. A scalar has no place."""
    return (
        _binary(name),
        lambda x, y: _apply(name, y, x),
        lambda x, y: _apply(name, x, y, out=None if x.scalar else x),
    )


class Operators:
    """The operators of `Array`."""

    __add__, __radd__, __iadd__ = _forms("add")
    __sub__, __rsub__, __isub__ = _forms("subtract")
    __mul__, __rmul__, __imul__ = _forms("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _forms("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms("floor_divide")
    __mod__, __rmod__, __imod__ = _forms("remainder")
    __pow__, __rpow__, __ipow__ = _forms("power")
    __matmul__, __rmatmul__, __imatmul__ = _forms("matmul")
    __and__, __rand__, __iand__ = _forms("bitwise_and")
    __or__, __ror__, __ior__ = _forms("bitwise_or")
    __xor__, __rxor__, __ixor__ = _forms("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _forms("left_shift")
    __rshift__, __rrshift__, __irshift__ = _forms("right_shift")

    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__: Any = _binary("equal")
    __ne__: Any = _binary("not_equal")

    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("absolute"), _unary("invert")

    def __divmod__(self, other: Any) -> tuple["Array", "Array"]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple["Array", "Array"]:
        return other // self, other % self
