"""`jit` and `trace`. bindings/Dispatcher.cpp has the path that a cached call takes."""

import functools
import inspect
import operator
import types
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

from plait import _core
from plait._array import Array
from plait._core import Error, Policy, Size, Traced
from plait._options import CodeOptions, Compiler
from plait._recording import Leaf, Recording, name_of, record
from plait._trees import flatten, rebuild, tree_map, with_paths
from plait._watch import watch

Axes: TypeAlias = Mapping[int, str] | Sequence[str | None]
Symbolic: TypeAlias = Mapping[int | str, Axes]
Keywords: TypeAlias = dict[str, Any]

_RETRACES_TO_WARN_AT = 32


class _Parameters:
    """The names that a function's arguments go by."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # Some built-in functions do not tell.
            parameters = list(inspect.signature(lambda *args, **kwargs: None).parameters.values())
        kinds = {parameter.kind for parameter in parameters}
        self.has_more_positions = inspect.Parameter.VAR_POSITIONAL in kinds
        self.has_more_names = inspect.Parameter.VAR_KEYWORD in kinds
        self.positional = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
        self.names = [*self.positional, *(p.name for p in parameters if p.kind == p.KEYWORD_ONLY)]

    def aliases(self, key: int | str) -> list[int | str]:
        """An argument's position and name, as far as it has them."""
        for position, name in enumerate(self.positional):
            if key in (position, name):
                return [position, name]
        if isinstance(key, str):
            exists = key in self.names or self.has_more_names
        else:
            exists = key >= 0 and self.has_more_positions
        if not exists:
            raise Error(f"the function has no argument {key!r}; it has {self.names}")
        return [key]

    def name(self, key: Any) -> str:
        if isinstance(key, str):
            return key
        return self.positional[key] if key < len(self.positional) else f"input{key}"


def _as_list(keys: int | str | Iterable[int | str]) -> list[int | str]:
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]


def _named_axes(axes: Axes) -> dict[int, str]:
    pairs = axes.items() if isinstance(axes, Mapping) else enumerate(axes)
    named = {operator.index(axis): name for axis, name in pairs if name is not None}
    if isinstance(axes, str) or not all(isinstance(name, str) and name for name in named.values()):
        raise Error(f'symbolic axes are given as {{0: "batch"}} or ("batch", None), not {axes!r}')
    return named


class Function(_core.Dispatcher):
    """A function that is compiled for each kind of arguments that it meets. `jit` makes one."""

    __wrapped__: Callable[..., Any]

    if TYPE_CHECKING:

        def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        static: Iterable[int | str] = (),
        symbolic: Symbolic | None = None,
        compiler: Compiler | None = None,
        traced: Traced = Traced.EVERYTHING,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._parameters = parameters = _Parameters(function)
        self._compiler = compiler or Compiler()
        self._retraces = 0
        self._axes = {
            alias: _named_axes(axes)
            for key, axes in (symbolic or {}).items()
            for alias in parameters.aliases(key)
        }
        policies = {key: Policy(traced, list(axes)) for key, axes in self._axes.items()}
        for alias in (alias for key in static for alias in parameters.aliases(key)):
            if alias in self._axes:
                raise Error(f"'{parameters.name(alias)}' cannot be both static and symbolic")
            policies[alias] = Policy(Traced.NOTHING, [])
        # One of the library's operations reads all of its operands before it writes.
        is_operation = traced == Traced.ARRAYS
        takes_out = not ("out" in parameters.names or parameters.has_more_names or is_operation)
        super().__init__(Policy(traced, []), policies, takes_out, allows_overlap=is_operation)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        """As with plain functions, it is pickled by name, and a copy is the function itself."""
        return str(getattr(self, "__qualname__", self))

    def __repr__(self) -> str:
        return f"plait.jit({self.__wrapped__!r})"

    def _describe(self, args: tuple[Any, ...], kwargs: Keywords) -> list[Leaf]:
        leaves = []
        arguments: list[tuple[int | str, Any]] = [*enumerate(args), *kwargs.items()]
        for key, argument in arguments:
            policy, axes = self._policy(key), self._axes.get(key, {})
            for path, value in with_paths(argument, (self._parameters.name(key),)):
                name = name_of(path)
                shape = _shape_of(name, value, axes) if policy.traces(value) else None
                leaves.append(Leaf(name, value, shape))
        return leaves

    def _record(self, args: tuple[Any, ...], kwargs: Keywords) -> Recording:
        return record(self.__wrapped__, (args, kwargs), self._describe(args, kwargs))

    def _specialize(
        self, args: tuple[Any, ...], kwargs: Keywords, was_stale: bool
    ) -> _core.Specialization:
        self._retraces += was_stale
        if was_stale and self._retraces == _RETRACES_TO_WARN_AT:
            message = (
                f"{self!r} was traced {self._retraces} more times because globals, closures or "
                "attributes that it reads keep changing; pass them as arguments"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        statics = [leaf.value for leaf in self._describe(args, kwargs) if leaf.shape is None]
        timer = self._compiler.start("trace")
        with watch([self.__wrapped__, *statics]) as guards:
            recording = self._record(args, kwargs)
        runner = self._compiler.compile(recording.program, timer)
        return _core.Specialization(
            runner, recording.result, recording.slots, guards.checks, guards.arrays
        )

    def _inline(self, args: tuple[Any, ...], kwargs: Keywords, out: Any) -> Any:
        """Within a trace, the function becomes part of that program."""
        result = self.__wrapped__(*args, **kwargs)
        if out is None:
            return result
        tree_map(_write, out, result)
        return rebuild(result, flatten(out))


def _shape_of(name: str, value: Any, axes: dict[int, str]) -> tuple[int | Size, ...]:
    shape: list[int | Size] = list(_core.borrow_array(value).shape)
    for axis, symbol in axes.items():
        if not -len(shape) <= axis < len(shape):
            raise Error(f"'{name}' has {len(shape)} axes, so its axis {axis} cannot be symbolic")
        shape[axis] = Size(symbol)
    return tuple(shape)


def _write(target: Any, result: Any) -> None:
    if not isinstance(target, Array) or repr(target) != repr(result):
        raise Error(f"`out` must have a traced {result!r}, not {target!r}")
    target[...] = result


@overload
def jit(
    function: Callable[..., Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    symbolic: Symbolic | None = None,
    **options: Unpack[CodeOptions],
) -> Function: ...
@overload
def jit(
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    symbolic: Symbolic | None = None,
    **options: Unpack[CodeOptions],
) -> Callable[[Callable[..., Any]], Function]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    symbolic: Symbolic | None = None,
    **options: Unpack[CodeOptions],
) -> Any:
    """Compiles a function of NumPy arrays, once for each set of shapes and element types.

    Arguments and results may be nested tuples, lists and dicts. An array that the function writes
    to is updated for the caller. If a global, closure or attribute that it reads changes, it is
    traced again. A call with `out=` writes the results to those arrays.

    Args:
        static_argnums: Arguments that stay Python values. Each new value is compiled anew.
        static_argnames: The same, by name.
        symbolic: Axes whose sizes may vary without compiling again, for arguments by name or
            position: `{"x": {0: "batch"}, "y": ("batch", None)}`.
        options: See `CodeOptions`.
    """
    static: list[int | str] = [*_as_list(static_argnums), *_as_list(static_argnames)]
    make = functools.partial(
        Function, static=static, symbolic=symbolic, compiler=Compiler(**options)
    )
    return make if function is None else make(function)


def trace(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> _core.Program:
    """The program that `function` is for arguments like these. Print it, or `compile` it.

    To make arguments static or axes symbolic, pass the result of `jit`. The program holds the
    values that globals, closures and attributes have now.
    """
    if isinstance(function, types.MethodType) and isinstance(function.__func__, Function):
        return trace(function.__func__, function.__self__, *args, **kwargs)
    jitted = function if isinstance(function, Function) else Function(function)
    return jitted._record(args, kwargs).program
