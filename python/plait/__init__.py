"""Compiles NumPy-style programs and ONNX models to native code. See docs/python.md."""

from plait import nn, numpy
from plait._array import Array
from plait._control import cond, scan, while_loop
from plait._core import Error, Port, Program, Size, Verdict, release_memory
from plait._explain import Profile, Report, explain, profile
from plait._function import Function, jit, trace
from plait._gradient import grad, stop_gradient, value_and_grad, vjp
from plait._model import Model, Outputs, compile, load
from plait._options import CodeOptions
from plait._trees import tree_map
from plait._verify import verify

__all__ = [
    "Array",
    "CodeOptions",
    "Error",
    "Function",
    "Model",
    "Outputs",
    "Port",
    "Profile",
    "Program",
    "Report",
    "Size",
    "Verdict",
    "compile",
    "cond",
    "explain",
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
