"""Compiles NumPy-style programs and ONNX models."""

from plait import nn, numpy
from plait._array import Array
from plait._core import Error
from plait._tracing import jit, trace

__all__ = ["Array", "Error", "jit", "nn", "numpy", "trace"]
