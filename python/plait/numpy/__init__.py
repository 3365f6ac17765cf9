"""NumPy's functions for traced arrays, which include those of the array API standard.

Outside a trace, each call runs at once as a program of its own. docs/numpy.md lists the
differences from NumPy.
"""

# ruff: noqa: F401, F403
from numpy import (
    bool,
    bool_,
    complex64,
    complex128,
    dtype,
    e,
    float16,
    float32,
    float64,
    floating,
    inf,
    int8,
    int16,
    int32,
    int64,
    integer,
    intp,
    isdtype,
    issubdtype,
    nan,
    newaxis,
    pi,
    promote_types,
    uint8,
    uint16,
    uint32,
    uint64,
)

from plait.numpy import linalg
from plait.numpy._creation import *
from plait.numpy._dtypes import *
from plait.numpy._dtypes import __array_namespace_info__
from plait.numpy._elementwise import *
from plait.numpy._indexing import *
from plait.numpy._joining import *
from plait.numpy._products import *
from plait.numpy._reductions import *
from plait.numpy._sorting import *
from plait.numpy._views import *

__array_api_version__ = "2025.12"
