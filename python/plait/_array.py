"""The array that traced code computes with, and how other things become one."""

import operator
from collections.abc import Callable, Iterator, Sequence
from math import prod
from types import ModuleType
from typing import TYPE_CHECKING, Any, NewType, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

import plait
from plait import _operators, _tracing
from plait._core import Error, Graph, Size, Value, ops
from plait._storage import Shape, Storage

if TYPE_CHECKING:
    Operand: TypeAlias = "Array | Size | ArrayLike | Sequence[Operand]"
else:  # numpy/_eager.py looks for this name in signatures, where an alias would be expanded.
    Operand = NewType("Operand", object)

_PLAIN_ARRAY = (
    "traced values cannot be written into a plain NumPy array; make the array with "
    "plait.numpy.zeros or plait.numpy.array, or pass it as an argument"
)
_BRANCHING = "branch with plait.cond or plait.numpy.where, or make it a static argument"
_NUMBER = (
    "keep it an array, make it a static argument, loop with plait.scan, or if it is written into "
    "a NumPy array, make that with plait.numpy.zeros"
)
_CONVERSION = (
    "use plait.numpy.asarray and plait.numpy.array in place of NumPy's, also for an array that it "
    "indexes, and plait.numpy.zeros for one that it is written into"
)


class TracerError(Error, TypeError):
    """Python asked for the elements of an array, which are not known while tracing."""


def _method(name: str) -> Callable[..., "Array"]:
    def method(self: "Array", *args: Any, **kwargs: Any) -> Any:
        return getattr(plait.numpy, name)(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"The same as plait.numpy.{name}."
    return method


class Array(Storage, _operators.Operators):
    """An array while a function is traced. It behaves as a `numpy.ndarray` does.

    A scalar stands for one of NumPy's, which are immutable. A weak one stands for a Python number.
    """

    def __init__(self, value: Value, weak: bool = False, scalar: bool = False) -> None:
        super().__init__(value)
        self.weak = weak
        self.scalar = weak or scalar
        self._key: object = NotImplemented  # The index that made it a view, if one did.
        if self.scalar:
            self._refusal = "a scalar is immutable; make it an array with plait.numpy.array"

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._value.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type."""
        return self._value.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._value.ndim

    @property
    def size(self) -> int | Size:
        """The number of elements."""
        return prod(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int | Size:
        """The bytes of all elements."""
        return self.size * self.itemsize

    @property
    def device(self) -> str:
        """Always "cpu": the target is chosen when a program is compiled."""
        return "cpu"

    T = property(_method("transpose"))
    mT = property(_method("matrix_transpose"))
    real = property(_method("real"))
    imag = property(_method("imag"))

    all, any = _method("all"), _method("any")
    min, max = _method("min"), _method("max")
    argmin, argmax = _method("argmin"), _method("argmax")
    sum, prod = _method("sum"), _method("prod")
    cumsum, cumprod = _method("cumsum"), _method("cumprod")
    mean, var, std = _method("mean"), _method("var"), _method("std")
    clip, round = _method("clip"), _method("round")
    conj = conjugate = _method("real")
    dot, trace, diagonal = _method("dot"), _method("trace"), _method("diagonal")
    ravel, squeeze, swapaxes = _method("ravel"), _method("squeeze"), _method("swapaxes")
    repeat, take, nonzero = _method("repeat"), _method("take"), _method("nonzero")
    argsort, searchsorted = _method("argsort"), _method("searchsorted")

    def astype(self, dtype: DTypeLike, *, casting: str = "unsafe", copy: bool = True) -> "Array":
        """The same as plait.numpy.astype."""
        return plait.numpy.astype(self, dtype, casting=casting, copy=copy)

    def copy(self, order: str = "C") -> "Array":
        """An array with the same elements that shares nothing with this one."""
        return self if self.scalar else plait.numpy.copy(self, order)

    def flatten(self, order: str = "C") -> "Array":
        """A copy with one axis."""
        return self.ravel(order).copy()

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> "Array":
        """The same as plait.numpy.reshape. The sizes may be given one by one."""
        return plait.numpy.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def transpose(self, *axes: Any) -> "Array":
        """The same as plait.numpy.transpose. The axes may be given one by one."""
        return plait.numpy.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def fill(self, value: Operand) -> None:
        """Sets every element."""
        self[...] = plait.numpy.reshape(plait.numpy.asarray(value, self.dtype), ())

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
        """Sorts in place."""
        self[...] = plait.numpy.sort(self, axis, kind, stable=stable)

    def item(self) -> "Array":
        """The only element, as a traced Python number."""
        widest = {"b": bool, "i": np.int64, "u": np.uint64}.get(self.dtype.kind, np.float64)
        return Array(self.reshape(()).astype(widest).value, weak=True)

    def tolist(self) -> Any:
        """Nested lists of traced Python numbers."""
        return [row.tolist() for row in self] if self.ndim else self.item()

    def to_device(self, device: str, /) -> "Array":
        """The array itself."""
        return plait.numpy.asarray(self, device=device)

    def __copy__(self) -> "Array":
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy("K")

    def __repr__(self) -> str:
        return f"Array({self.dtype}{list(self.shape)})"

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array without axes has no length")
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator["Array"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> "Array":
        items = as_items(key)
        if not _is_basic(key):
            return _picked(Array(ops.subscript(self.value, items)), items)
        view = self._make_view(
            lambda base: ops.subscript(base, items),
            lambda base, part: ops.assign(base, items, (part, False)),
        )
        view._set_strides(ops.subscript_strides(self.value, self._layout()[1], items))
        view._key = key
        return _picked(view.copy() if self.scalar else view, items)

    def __setitem__(self, key: Any, value: Operand) -> None:
        # `x[key] += y` ends by assigning the view that it has written through already.
        if isinstance(value, Array) and value._key is key and value._is_view_of(self):
            return
        if isinstance(value, list | tuple):
            value = plait.numpy.asarray(value, self.dtype)
        self._replace(ops.assign(self.value, as_items(key), argument(value)))

    def _is_view_of(self, base: "Array") -> bool:
        return self._view is not None and self._view.base is base and not self._refusal

    def _concrete(self, wanted: str, advice: str) -> NDArray[Any]:
        """The elements, if they follow from constants alone."""
        value = self.value
        try:
            return graph().evaluate(value)
        except Error:
            message = f"the traced {self!r} cannot be used as {wanted}: {advice}"
            raise TracerError(message) from None

    def __bool__(self) -> bool:
        return bool(self._concrete("a Python bool", _BRANCHING))

    def __int__(self) -> int:
        return int(self._concrete("a Python int", _NUMBER))

    def __index__(self) -> int:
        return operator.index(self._concrete("a Python int", _NUMBER))

    def __float__(self) -> float:
        return float(self._concrete("a Python float", _NUMBER))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        elements = np.asarray(self._concrete("a NumPy array", _CONVERSION), dtype)
        elements.flags.writeable = bool(copy)  # A write would not come back.
        return elements

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version and not "2021.12" <= api_version <= plait.numpy.__array_api_version__:
            raise Error(f"version {api_version} of the array API standard is not supported")
        return plait.numpy

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        function = getattr(plait.numpy, ufunc.__name__, None)
        if not hasattr(function, method):
            name = f"{ufunc.__name__}.{method}".removesuffix(".__call__")
            raise ops.OperandError(f"the ufunc {name} cannot be traced")
        return getattr(function, method)(*args, **kwargs)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        modules = {"numpy": plait.numpy, "numpy.lib.stride_tricks": plait.numpy}
        module = {**modules, "numpy.linalg": plait.numpy.linalg}.get(function.__module__)
        if not hasattr(module, function.__name__):
            raise ops.OperandError(f"{function.__module__}.{function.__name__} cannot be traced")
        return getattr(module, function.__name__)(*args, **kwargs)


def graph() -> Graph:
    """The graph that is being traced."""
    current = _tracing.current_graph()
    assert current
    return current


def result(value: Value, *operands: Array) -> Array:
    """What a computation gives: a scalar if it has no axes, else an array ordered as `operands`."""
    return Array(value, scalar=not value.ndim)._ordered_like(operands)


def is_traced(x: object) -> bool:
    """Whether `x` is, or a list holds, something that NumPy cannot convert."""
    if isinstance(x, list | tuple):
        return any(map(is_traced, x))
    return isinstance(x, Array | Size)


def as_array(x: Any) -> Array:
    """`x` as it is to be read. NumPy data becomes a constant, which cannot be written to."""
    if isinstance(x, Array):
        return x
    if isinstance(x, Size):
        return Array(ops.size_scalar(graph(), x), weak=True)
    if isinstance(x, int | float) and not isinstance(x, np.generic):
        is_huge = isinstance(x, int) and not -(2**63) <= x < 2**64
        return Array(_tracing.constant(float(x) if is_huge else x), weak=True)
    if is_traced(x):
        return plait.numpy.stack(x)
    if isinstance(x, np.ma.MaskedArray | np.matrix):
        raise Error(f"a {type(x).__name__} has rules of its own; use a plain NumPy array")
    array = Array(_tracing.constant(x), scalar=isinstance(x, np.generic))
    if isinstance(x, np.ndarray):
        array._refusal = _PLAIN_ARRAY
    return array


def value_of(x: Operand) -> Value:
    """The current contents of an operand."""
    return as_array(x).value


def argument(x: Operand) -> tuple[Value, bool]:
    """An operand as NumPy's rules take it: its contents, and whether it is weak."""
    array = as_array(x)
    return array.value, array.weak


def as_size(x: Any) -> int | Size:
    """An integer that decides a shape."""
    if isinstance(x, Array) and x.dtype.kind in "iu":
        try:
            return ops.to_size(x.value)
        except Error:
            raise TracerError(
                f"the traced {x!r} cannot decide a shape: make it a static argument, or for a "
                "slice that moves, write x[start + plait.numpy.arange(length)]; repeat and "
                "bincount take `size=`"
            ) from None
    return x if isinstance(x, Size) else operator.index(x)


def as_position(x: Any) -> int | Size:
    """Python's integers have no bounds, but beyond these nothing changes."""
    size = as_size(x)
    return size if isinstance(size, Size) else max(-(2**50), min(size, 2**50))


def _as_item(item: Any) -> object:
    if item is None or item is Ellipsis:
        return item
    if isinstance(item, slice):
        start, stop = (None if x is None else as_position(x) for x in (item.start, item.stop))
        step = 1 if item.step is None else operator.index(as_position(item.step))
        return slice(start, stop, step)
    if isinstance(item, int | np.integer | Size) and not isinstance(item, bool):
        return as_position(item)
    if isinstance(item, list | tuple) and not is_traced(item) and not np.size(item):
        return value_of(np.array(item, np.int64))
    return value_of(item)


def as_items(key: Any) -> list[object]:
    """What stands between the brackets, as the builder takes it."""
    return [_as_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _is_basic(key: Any) -> bool:
    """Whether indexing gives a view."""
    if isinstance(key, tuple):
        return all(not isinstance(item, tuple) and _is_basic(item) for item in key)
    if isinstance(key, Array):
        return key.scalar and key.dtype.kind != "b"
    is_integer = isinstance(key, int | np.integer | Size) and not isinstance(key, bool)
    return is_integer or key is None or key is Ellipsis or isinstance(key, slice)


def _picked(array: Array, items: list[object]) -> Array:
    """One element is a scalar, unless an ellipsis keeps it an array."""
    is_element = not array.ndim and all(item is not Ellipsis for item in items)
    return result(array.value) if is_element else array
