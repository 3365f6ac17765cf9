"""Branches and loops that are decided when the program runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from plait import _core
from plait._array import Array, Operand, argument, as_array, as_size, result, value_of
from plait._core import Size, Value, ops
from plait._tracing import new_scope, traceable
from plait._trees import as_pair, flatten, leaves_like, map_present, rebuild


class _Retyped(Exception):
    """A Python number has met an array and taken its type, so a body must be traced again."""


def _values_of(tree: Any) -> list[Value]:
    return [x.value for x in flatten(tree) if x is not None]


def _around(like: Any, values: Sequence[Value]) -> Any:
    """A tree of new arrays, which are scalars or weak where those of `like` are."""
    remaining = iter(values)

    def wrap(old: Array) -> Array:
        value = next(remaining)
        if value.ndim != old.ndim:  # An item of a sequence, or stacked outputs.
            return result(value)
        return Array(value, weak=old.weak, scalar=old.scalar)

    return map_present(wrap, like)


def _converted(x: Array, dtype: Any, weak: bool) -> Array:
    return Array(x.astype(dtype).value, weak=weak, scalar=True)


@dataclass
class _Types:
    """The types that two paths must agree on. As in NumPy, Python's numbers adapt to arrays."""

    like: Any
    complaint: str
    promoted: list[tuple[Any, bool] | None]

    @classmethod
    def of(cls, tree: Any, complaint: str) -> "_Types":
        return cls(tree, complaint, [None] * len(flatten(tree)))

    def adapt(self, tree: Any) -> Any:
        """`tree` in the order of `like`, with its numbers in the types that they have met."""
        leaves = leaves_like(self.like, map_present(as_array, tree), self.complaint)
        pairs = zip(leaves, self.promoted, strict=True)
        return rebuild(self.like, [_converted(x, *to) if to and x.weak else x for x, to in pairs])

    def join(self, first: Any, second: Any) -> list[Value]:
        """The values of `second`. Raises _Retyped if `first`, which is adapted, must change too."""
        second = self.adapt(second)
        before = list(self.promoted)
        for i, (a, b) in enumerate(zip(flatten(first), flatten(second), strict=True)):
            if (a is None) != (b is None):
                raise _core.Error(f"{self.complaint}: {a!r} and {b!r}")
            if a is not None and (a.weak or b.weak) and (a.weak, a.dtype) != (b.weak, b.dtype):
                self.promoted[i] = ops.result_type([argument(a), argument(b)]), a.weak and b.weak
        if self.promoted != before:
            raise _Retyped
        return _values_of(second)


T = TypeVar("T")


def _settle(attempt: Callable[[], T]) -> T:
    while True:
        try:
            return attempt()
        except _Retyped:
            continue


@traceable
def cond(
    predicate: Operand, on_true: Callable[..., Any], on_false: Callable[..., Any], *operands: Any
) -> Any:
    """`on_true(*operands) if predicate else on_false(*operands)`, for a traced predicate.

    Both branches are traced, and must return the same nesting, shapes and element types. Only the
    one that is taken runs. They cannot write to arrays from outside them.
    """
    types: _Types | None = None
    first: Any = None

    @new_scope()
    def trace_true() -> list[Value]:
        nonlocal types, first
        returned = on_true(*operands)
        types = types or _Types.of(returned, "the branches return differently nested results")
        first = types.adapt(returned)
        return _values_of(first)

    @new_scope()
    def trace_false() -> list[Value]:
        assert types
        return types.join(first, on_false(*operands))

    values = _settle(lambda: _core.cond(value_of(predicate), trace_true, trace_false))
    return _around(first, values)


_CARRIED = "a loop's body takes and returns differently nested values"


@traceable
def while_loop(test: Callable[[Any], Operand], body: Callable[[Any], Any], initial: Any) -> Any:
    """`x = initial; while test(x): x = body(x); return x`, for a traced test.

    `body` must keep the nesting, shapes and element types. It gets copies, which it may write to.
    """
    types = _Types.of(initial, _CARRIED)

    def attempt() -> Any:
        start = types.adapt(initial)

        @new_scope()
        def trace_test(values: Sequence[Value]) -> Value:
            return value_of(
                test(_read_only(_around(start, values), "the arguments of a loop's test"))
            )

        @new_scope()
        def trace_body(values: Sequence[Value]) -> list[Value]:
            return types.join(start, body(_around(start, values)))

        return _around(start, _core.while_loop(trace_test, trace_body, _values_of(start)))

    return _settle(attempt)


@traceable
def scan(
    body: Callable[[Any, Any], tuple[Any, Any]],
    initial: Any,
    xs: Any = None,
    length: int | Size | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Runs `carry, y = body(carry, x)` for each `x` along the first axis of `xs`.

    Returns the last carry, and the `y`s stacked. `length` is needed only if there are no `xs`.
    `body` must keep the carry's nesting, shapes and element types, and gets a copy of it.
    """
    types, sequences = _Types.of(initial, _CARRIED), map_present(as_array, xs)
    steps = None if length is None else as_size(length)
    outputs: Any = None

    def attempt() -> tuple[Any, Any]:
        start = types.adapt(initial)

        @new_scope()
        def step(carried: Sequence[Value], items: Sequence[Value]) -> Any:
            nonlocal outputs
            x = _read_only(_around(sequences, items), "the items of a scan")
            carry, y = as_pair(body(_around(start, carried), x), "the body of a scan")
            outputs = map_present(as_array, y)
            return types.join(start, carry), _values_of(outputs)

        last, stacked = _core.scan(step, _values_of(start), _values_of(sequences), steps, reverse)
        return _around(start, last), _around(outputs, stacked)

    return _settle(attempt)


def _read_only(tree: Any, what: str) -> Any:
    for array in flatten(tree):
        if array is not None:
            array._refusal = f"{what} are read-only; write to a copy"
    return tree
