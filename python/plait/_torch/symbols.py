"""PyTorch's symbolic numbers, which are SymPy expressions, as Plait's sizes and scalars."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import sympy
import torch
from torch.utils._sympy.symbol import SymT, symbol_is_type

from plait import _core
from plait._core import Error, Size, Value, ops
from plait._torch.tensors import SYMBOLIC, Unsupported

Extent: TypeAlias = int | Size

_OF_DATA = (SymT.UNBACKED_INT, SymT.UNBACKED_FLOAT)


def _fold(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *operands: functools.reduce(function, operands)


def _real(x: Value) -> Value:
    return x.astype(np.float64)


def _whole(x: Value) -> Value:
    return x.astype(np.int64)


# Both tables go by the names of the classes of expressions.
_ON_SIZES: dict[str, Callable[..., Any]] = {
    "Add": _fold(operator.add),
    "Mul": _fold(operator.mul),
    "Min": _fold(_core.min_size),
    "Max": _fold(_core.max_size),
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Pow": operator.pow,
    "Abs": abs,
    "Identity": operator.pos,
}
_ON_VALUES: dict[str, Callable[..., Any]] = _ON_SIZES | {
    "Min": _fold(Value.minimum),
    "Max": _fold(Value.maximum),
    "Abs": Value.abs,
    "Identity": lambda x: x,
    "PowByNatural": operator.pow,
    "FloatPow": operator.pow,
    "IntTrueDiv": lambda a, b: _real(a) / _real(b),
    "FloatTrueDiv": lambda a, b: _real(a) / _real(b),
    "ToFloat": _real,
    "TruncToFloat": Value.trunc,
    "TruncToInt": _whole,
    "FloorToInt": lambda x: _whole(x.floor()),
    "CeilToInt": lambda x: _whole(x.ceil()),
    "RoundToInt": lambda x: _whole(x.round()),
    "Equality": Value.eq,
    "Unequality": Value.ne,
    "StrictLessThan": operator.lt,
    "LessThan": operator.le,
    "StrictGreaterThan": operator.gt,
    "GreaterThan": operator.ge,
    "And": _fold(operator.and_),
    "Or": _fold(operator.or_),
    "Not": operator.invert,
    "Where": Value.select,
    "ExprCondPair": lambda value, condition: (value, condition),
    "Piecewise": lambda *pairs: functools.reduce(
        lambda other, pair: pair[1].select(pair[0], other), pairs[-2::-1], pairs[-1][0]
    ),
}
_ON_VALUES |= {
    f"OpaqueUnaryFn_{name}": getattr(Value, name)
    for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "asin", "acos", "atan")
}


def bare_symbol(number: Any) -> sympy.Symbol | None:
    if isinstance(number, SYMBOLIC) and number.node.expr.is_Symbol:
        return number.node.expr
    return None


class Symbols:
    """The meaning of each symbol in one graph. `fetch(symbol, as_size)` binds one that has none."""

    def __init__(self, graph: _core.Graph, fetch: Callable[[sympy.Symbol, bool], None]) -> None:
        self._graph, self._fetch = graph, fetch
        self.sizes: dict[sympy.Expr, Extent] = {}
        self.values: dict[sympy.Symbol, Value] = {}
        self._ports: dict[sympy.Symbol, Size] = {}
        self._ranges: dict[sympy.Symbol, Any] = {}

    def knows(self, symbol: sympy.Symbol) -> bool:
        return symbol in self.sizes or symbol in self.values

    def may_be_negative(self, symbol: sympy.Symbol) -> bool:
        known = self._ranges.get(symbol)
        return not (symbol.is_nonnegative or (known is not None and known.lower >= 0))

    def shape(self, sizes: Iterable[Any]) -> list[Extent]:
        return [self.size(size) for size in sizes]

    def size(self, number: Any) -> Extent:
        """Takes an integer, a bool, or a symbolic one."""
        if isinstance(number, int):
            return int(number)
        expr = self._expression(number)
        if expr.is_Integer:
            return int(expr)
        if expr not in self.sizes:
            if expr.is_Symbol and not self.knows(expr):
                self._fetch(expr, True)
            if expr not in self.sizes:
                return self._compound_size(expr)
        return self.sizes[expr]

    def value(self, number: Any) -> Value:
        """A scalar of i64, f64 or bool."""
        expr = self._expression(number)
        if expr.is_Symbol and not self.knows(expr):
            self._fetch(expr, False)
        if expr in self.values:
            return self.values[expr]
        if expr in self.sizes:
            return ops.size_scalar(self._graph, self.sizes[expr])
        if expr.is_Atom:
            kind = int if expr.is_Integer else bool if expr.is_Boolean else float
            return self._graph.constant(kind(expr))
        if (function := _ON_VALUES.get(type(expr).__name__)) is None:
            raise Unsupported(f"the symbolic number {expr}")
        result: Value = function(*map(self.value, expr.args))
        return result

    def port_size(self, number: Any, name: str) -> Extent:
        """For an axis of an input, which must be a number or a symbol. A new one gets `name`."""
        if isinstance(number, int) or number.node.expr.is_Integer:
            return int(number)
        if (symbol := bare_symbol(number)) is None:
            return Size(name)
        if symbol not in self.sizes:
            self.sizes[symbol] = self._ports[symbol] = Size(name)
        return self._ports.get(symbol, Size(name))

    def require(self, condition: Any, message: str) -> None:
        self._graph.require(self.size(condition) - 1, message)

    def bind_size(self, number: Any, size: Extent) -> None:
        """Learns a size that only the data decides, if `number` is the new name for one."""
        for symbol in self._new_symbols(number):
            self.sizes[symbol] = size

    def bind_value(self, number: Any, scalar: Value) -> None:
        if isinstance(number, torch.SymBool):  # PyTorch writes it as `u0 == 1`.
            self.values.update(dict.fromkeys(number.node.expr.free_symbols, _whole(scalar)))
        for symbol in self._new_symbols(number):
            self.values[symbol] = scalar

    def _new_symbols(self, number: Any) -> list[sympy.Symbol]:
        forms = (number.node._expr, number.node.expr) if isinstance(number, SYMBOLIC) else ()
        return [
            x for x in forms if x.is_Symbol and symbol_is_type(x, _OF_DATA) and not self.knows(x)
        ]

    def _expression(self, number: Any) -> sympy.Basic:
        if not isinstance(number, SYMBOLIC):
            return sympy.sympify(number)
        self._ranges = number.node.shape_env.var_to_range
        # Simplifying assumes what the graph's assertions say, and so would empty them.
        written = number.node._expr
        return written if all(map(self.knows, written.free_symbols)) else number.node.expr

    def _compound_size(self, expr: sympy.Basic) -> Extent:
        function = _ON_SIZES.get(type(expr).__name__)
        if function and all(operand.is_integer for operand in expr.args):
            size: Extent = function(*map(self.size, expr.args))
            return size
        scalar = _whole(self.value(expr))
        try:
            return ops.to_size(scalar)
        except Error:  # It depends on data.
            size = ops.size_from(scalar.maximum(0))
        if not expr.is_Boolean and not expr.is_Relational and self.may_be_negative(expr):
            size -= ops.size_from((-scalar).maximum(0))
        self.sizes[expr] = size
        return size
