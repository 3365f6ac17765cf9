"""Element types, and what can be asked about them."""

from typing import Any

import numpy as np

from plait._array import Array
from plait._core import Size
from plait.numpy._arguments import check_device

__all__ = [
    "can_cast", "finfo", "iinfo", "iscomplexobj", "isrealobj", "result_type",
]  # fmt: skip

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"


def _dtype_of(x: Any) -> np.dtype[Any]:
    return x.dtype if isinstance(x, Array | np.ndarray) else np.dtype(x)


def _stand_in(x: Any) -> Any:
    """Something of NumPy's or Python's that promotes as `x` does."""
    if isinstance(x, Array):
        return x.dtype.type().item() if x.weak else x.dtype
    return 0 if isinstance(x, Size) else x


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The element type that arrays, types and Python numbers promote to."""
    return np.result_type(*map(_stand_in, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    """Whether the casting rule allows a conversion."""
    return bool(np.can_cast(_dtype_of(from_), to, casting))


def finfo(dtype: Any, /) -> Any:
    """The limits of a float type, or of an array's."""
    if _dtype_of(dtype).name == "bfloat16":
        import ml_dtypes  # Whoever has this type has its package.

        return ml_dtypes.finfo(_dtype_of(dtype))  # type: ignore[no-untyped-call]
    return np.finfo(_dtype_of(dtype))


def iinfo(dtype: Any, /) -> Any:
    """The limits of an integer type, or of an array's."""
    return np.iinfo(_dtype_of(dtype))


def iscomplexobj(x: Any) -> bool:
    """False for a traced array."""
    return not isinstance(x, Array) and np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """True for a traced array."""
    return not iscomplexobj(x)


class __array_namespace_info__:
    """What the array API standard lets a program ask about a namespace."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the optional features there are."""
        return {"boolean indexing": False, "data-dependent shapes": False, "max dimensions": 64}

    def default_device(self) -> str:
        """The only device."""
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        """The devices."""
        return (self.default_device(),)

    def default_dtypes(self, *, device: str | None = None) -> dict[str, np.dtype[Any]]:
        """The types that Python numbers and indices get."""
        check_device(device)
        real, integer = np.dtype(np.float64), np.dtype(np.int64)
        return {"real floating": real, "integral": integer, "indexing": integer}

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        """The standard's types that are supported, by name."""
        check_device(device)
        types = map(np.dtype, _NAMES.split())
        return {dtype.name: dtype for dtype in types if kind is None or np.isdtype(dtype, kind)}
