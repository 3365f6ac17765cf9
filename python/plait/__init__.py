"""Compiles NumPy-style programs and ONNX models to native code. See docs/python.md."""

from plait import nn, numpy
from plait._array import Array
from plait._control import cond, scan, while_loop
from plait._core import Error, Port, Program, Size, Tensor, Verdict, release_memory
from plait._explain import Profile, Report, explain, profile
from plait._function import Function, jit, trace
from plait._gradient import grad, stop_gradient, value_and_grad, vjp
from plait._model import Model, Outputs, compile, load
from plait._options import CodeOptions
from plait._session import InferenceSession, get_available_providers, get_device
from plait._session_options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from plait._trees import tree_map
from plait._verify import verify

__all__ = [
    "Array",
    "CodeOptions",
    "Error",
    "ExecutionMode",
    "Function",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Model",
    "Outputs",
    "Port",
    "Profile",
    "Program",
    "Report",
    "RunOptions",
    "SessionOptions",
    "Size",
    "Tensor",
    "Verdict",
    "compile",
    "cond",
    "explain",
    "get_available_providers",
    "get_device",
    "grad",
    "jit",
    "load",
    "nn",
    "numpy",
    "profile",
    "release_memory",
    "scan",
    "stop_gradient",
    "trace",
    "tree_map",
    "value_and_grad",
    "verify",
    "vjp",
    "while_loop",
]
