"""`compile` and `load`: programs with a fixed signature of named arrays."""

import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plait import _core
from plait._array import Array, Operand, as_array, graph, is_traced, value_of
from plait._core import Error, Port, Program
from plait._custom_ops import CustomOps, adapt, with_callbacks
from plait._options import CodeOptions, Compiler, FilePath, Precision
from plait._tracing import current_graph, traceable

if TYPE_CHECKING:
    from torch.export import ExportedProgram

# What messages call a model that is given as bytes.
IN_MEMORY = "<bytes>.onnx"
_ONLY_ARRAYS = frozenset([np.ndarray])


class Outputs(tuple[Any, ...]):
    """A model's outputs, by position or by name. `dict(outputs)` has them by name."""

    __slots__ = ()
    _fields: tuple[str, ...] = ()

    def __getitem__(self, key: str | SupportsIndex | slice) -> Any:
        if isinstance(key, str):
            if key not in self._fields:
                raise KeyError(f"the model has no output '{key}'; it has {list(self._fields)}")
            key = self._fields.index(key)
        return super().__getitem__(key)

    def keys(self) -> tuple[str, ...]:
        """The names, in order."""
        return self._fields

    def items(self) -> Iterator[tuple[str, Any]]:
        """Each name with its array."""
        return zip(self._fields, self, strict=True)

    def __repr__(self) -> str:
        return f"Outputs({dict(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _make_outputs, (self._fields, tuple(self))


@functools.cache
def _outputs_class(names: tuple[str, ...]) -> type[Outputs]:
    return type("Outputs", (Outputs,), {"__slots__": (), "_fields": names})


def _make_outputs(names: tuple[str, ...], arrays: Sequence[Any]) -> Outputs:
    return _outputs_class(names)(arrays)


def _arrange(kind: str, names: tuple[str, ...], args: Any, kwargs: Mapping[str, Any]) -> list[Any]:
    """Arrays that are given by position or name, in the model's order. None if one is missing."""
    if len(args) > len(names):
        raise Error(f"the model has {len(names)} {kind}s, not {len(args)}")
    for name in kwargs:
        if name not in names:
            raise Error(f"the model has no {kind} '{name}'; it has {list(names)}")
        if name in names[: len(args)]:
            raise Error(f"the {kind} '{name}' is given twice")
    return [*args, *map(kwargs.get, names[len(args) :])]


def _convert(port: Port, given: Any) -> Any:
    """Python's numbers and lists take the input's element type, if that is of their kind."""
    if given is None:
        raise Error(f"the input {port!r} is missing")
    if type(given) in (bool, int, float, list, tuple) and not is_traced(given):
        kinds = {"b": "b", "i": "biu", "u": "biu"}.get(port.dtype.kind, "biuf")
        if np.asarray(given).dtype.kind in kinds:
            return np.asarray(given, port.dtype)
    return given


class Model:
    """A compiled program. Threads may share it, unless it keeps state.

    Attributes:
        inputs: The name, element type and shape of each input.
        outputs: The same for each output.
    """

    def __init__(
        self,
        runner: _core.Runner,
        source: Callable[[], Program] | None = None,
        defaults: Mapping[str, Callable[[], Any]] | None = None,
    ) -> None:
        self._runner, self._source, self._defaults = runner, source, defaults or {}
        self.inputs: list[Port] = runner.inputs
        self.outputs: list[Port] = runner.outputs
        self._input_names = tuple(port.name for port in self.inputs)
        self._output_names = tuple(port.name for port in self.outputs)
        self._make_outputs = _outputs_class(self._output_names)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Outputs:
        """Runs the model on arrays that are given by position, by name or in one dict.

        `out=` gives arrays to write the outputs to, in a sequence or by name, and `stream=` the
        CUDA stream for those on a GPU. Within a trace, the model becomes part of that program.
        """
        has_options = "out" in kwargs or "stream" in kwargs
        out, stream = self._take_options(kwargs) if has_options else (None, None)
        if not current_graph():
            results = self._runner.run(self._bind(args, kwargs), self._targets(out), stream)
            return self._make_outputs(results)
        if out is not None:
            raise Error("a model that is called in a trace does not take `out`")
        return self.apply({}, *args, **kwargs)

    async def call_async(self, /, *args: Any, **kwargs: Any) -> Outputs:
        """The same call, on a thread of the event loop's default executor.

        Cancelling it does not stop a run that has started, which goes on using its arrays.
        """
        import asyncio  # It is slow to import, and most programs do without it.

        out, stream = self._take_options(kwargs)
        # The libraries' current streams are those of this thread, so they are waited for here.
        inputs = [_core.borrow_array(x, stream) for x in self._bind(args, kwargs)]
        targets = self._targets(out)
        for target in (x for x in targets if x is not None):
            _core.borrow_array(target, stream)
        run = functools.partial(self._runner.run, inputs, targets, stream)
        return self._make_outputs(await asyncio.to_thread(run))

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as its `.plait` file, and comes back as `load` would give it.

        So it has no callbacks then, and its state is empty.
        """
        return _unpickle, (self._runner.to_bytes(), self._runner.threads)

    def __copy__(self) -> Self:
        if self._runner.has_state:
            raise Error("a model's state cannot be copied; `fresh()` gives one with an empty state")
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def reset(self) -> None:
        """Empties the model's caches, and sets any other state to zeros."""
        self._runner.reset()

    def fresh(self) -> "Model":
        """A model that shares this one's code and weights, and has an empty state of its own."""
        return Model(self._runner.fresh(), self._source, self._defaults)

    def weights(self) -> dict[str, NDArray[Any]]:
        """Copies of the model's weights, by name."""
        return self._program()._weights()

    @traceable
    def apply(self, weights: Mapping[str, Operand], /, *args: Any, **kwargs: Any) -> Outputs:
        """Calls the model with other values for some of its weights, as for training them."""
        inputs = self._bind(args, kwargs)
        replaced = {name: value_of(x) for name, x in weights.items()}
        results = self._program()._call(graph(), list(map(value_of, inputs)), replaced)
        arrays = [Array(value) for value in results]
        for port, given in zip(self.inputs, map(as_array, inputs), strict=True):
            if port._tied_output >= 0:
                given[...] = arrays[port._tied_output]
                arrays[port._tied_output] = given
        return self._make_outputs(arrays)

    def _program(self) -> Program:
        if not self._source:
            raise Error("a loaded or unpickled model has only its code; use `plait.compile`")
        return self._source()

    def _take_options(self, kwargs: dict[str, Any]) -> tuple[Any, Any]:
        """`out` and `stream`, unless an input has such a name."""
        out = None if "out" in self._input_names else kwargs.pop("out", None)
        return out, None if "stream" in self._input_names else kwargs.pop("stream", None)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        usual = [*args, *kwargs.values()]  # A tiny model runs quicker than the checks below.
        is_in_order = len(usual) == len(self.inputs) and (
            not kwargs or tuple(kwargs) == self._input_names[len(args) :]
        )
        if is_in_order and _ONLY_ARRAYS.issuperset(map(type, usual)):
            return usual
        is_one_dict = len(args) == 1 and not kwargs and isinstance(args[0], Mapping)
        given = ((), args[0]) if is_one_dict else (args, kwargs)
        arrays = _arrange("input", self._input_names, *given)
        for position, name in enumerate(self._input_names if self._defaults else ()):
            if arrays[position] is None and name in self._defaults:
                arrays[position] = self._defaults[name]()
        return list(map(_convert, self.inputs, arrays))

    def _targets(self, out: Any) -> list[Any]:
        if out is None:
            return []
        if isinstance(out, Mapping):
            return _arrange("output", self._output_names, (), out)
        listed = out if isinstance(out, list | tuple) else [out]
        return _arrange("output", self._output_names, listed, {})

    def save(self, path: FilePath, *, weights: bool = True) -> None:
        """Writes a `.plait` file. With `weights=False` it is code alone, which `load` completes."""
        (self._runner if weights else _core.without_weights(self._runner)).save(path)

    @property
    def listed_weights(self) -> list[_core.Weight]:
        """The name, element type and shape of each weight that `with_weights` needs."""
        return _core.listed_weights(self._runner)

    def save_weights(self, path: FilePath) -> None:
        """Writes the listed weights as safetensors."""
        _core.save_weights(self._runner, self._program(), path)

    def with_weights(self, weights: FilePath | Mapping[str, ArrayLike]) -> "Model":
        """The same code with a copy of other weights, as `load` would give it.

        They are arrays by name, a safetensors file, or another ONNX export of the same graph.
        """
        if isinstance(weights, Mapping):
            return Model(_core.with_weights(self._runner, dict(weights)), None, self._defaults)
        return Model(_core.with_weights_file(self._runner, weights), None, self._defaults)

    def __repr__(self) -> str:
        return f"Model(inputs={self.inputs}, outputs={self.outputs})"


def _unpickle(contents: bytes, threads: int | None) -> Model:
    return Model(_core.Runner.from_bytes(contents, threads))


def _reader(file: Path, options: _core.LoadOptions) -> Callable[[], Program]:
    """Reads the file each time, rather than hold a second copy of its weights."""

    def stamp() -> tuple[int, int] | None:
        return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None

    def read() -> Program:
        if stamp() != first:
            raise Error(f"{file} has changed since it was compiled")
        return Program._load(file, options, keep_weights=True)

    first = stamp()
    return read


def _is_from_pytorch(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix == ".pt2"
    return "torch" in sys.modules and isinstance(
        source, sys.modules["torch"].export.ExportedProgram
    )


def compile(
    source: "FilePath | bytes | Program | ExportedProgram",
    /,
    *,
    dims: Mapping[str, int | tuple[int, int]] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    outputs: Sequence[str] = (),
    io_precision: Precision | None = None,
    state: Mapping[str, str] | None = None,
    max_length: int | None = None,
    custom_ops: CustomOps | None = None,
    callbacks: CustomOps | None = None,
    **options: Unpack[CodeOptions],
) -> Model:
    """Compiles a model's file, ONNX bytes, or a program from `trace` or `torch.export.export`.

    A file ends in `.onnx`, `.onnxtxt`, `.pt2` or `.mlir`.

    Args:
        dims: Fixes named sizes, or limits them to a range `(lowest, highest)`.
        shapes: Fixes the shapes of inputs.
        constants: Fixes the values of ONNX inputs, which then leave the signature.
        outputs: The values to return, in place of the model's own outputs.
        io_precision: The element type for all floating-point inputs and outputs.
        state: For outputs that the model is to keep and feed back, the names of their inputs.
            A `*` stands for the same text in both: `{"present.*": "past_key_values.*"}`.
        max_length: The most that such a state may grow to.
        custom_ops: Functions of `plait.numpy` that stand for ops. One for ONNX's `domain.OpType` is
            traced with a node's inputs and its attributes as keywords, and one for an op of
            PyTorch's with that op's arguments.
        callbacks: Functions of NumPy arrays that compute some of the ONNX ops while the model runs.
            What is traced for such an op then gives only the types of its outputs.
        options: See `CodeOptions`.
    """
    compiler = Compiler(**options)
    ranges = {k: n if isinstance(n, tuple) else (n, n) for k, n in (dims or {}).items()}
    states = [f"{output}={fed}" for output, fed in (state or {}).items()]
    changes = _core.LoadOptions(
        ranges, dict(shapes or {}), dict(constants or {}), outputs, io_precision, states, max_length
    )
    defaults = None
    if _is_from_pytorch(source):
        from plait._torch.exported import import_program

        if callbacks:
            raise Error("`callbacks` are for ONNX; `torch.compile` can leave an op to PyTorch")
        (source, defaults), custom_ops = import_program(source, custom_ops), None
    if unruled := [op for op in callbacks or {} if op not in (custom_ops or {})]:
        raise Error(f"the callback '{unruled[0]}' needs a function in `custom_ops` for its shapes")
    changes.set_custom_ops(adapt(custom_ops), list(callbacks or {}))

    def build(program: Program, timer: Any = None) -> _core.Runner:
        return with_callbacks(compiler.compile(program, timer), callbacks)

    if isinstance(source, Program):
        copy = functools.partial(source._specialize, changes)
        return Model(build(copy()), copy, defaults)
    if isinstance(source, bytes):
        read = functools.partial(Program._load, IN_MEMORY, changes, contents=source)
        kept = functools.partial(read, keep_weights=True)
        return Model(build(read(keep_weights=False)), kept)
    if callable(source):
        if hasattr(source, "named_parameters"):
            raise Error(
                "a module needs arguments: compile `torch.export.export(module, arguments)`"
            )
        raise Error("a function needs arguments: compile `plait.trace(function, *arguments)`")
    reader = _reader(Path(source).absolute(), changes)
    timer = compiler.start("import")
    program = Program._load(source, changes, keep_weights=False)
    return Model(build(program, timer), reader)


def load(
    path: FilePath,
    /,
    *,
    weights: FilePath | Mapping[str, ArrayLike] | None = None,
    callbacks: CustomOps | None = None,
    threads: int | None = None,
) -> Model:
    """Reads a `.plait` file. It holds native code: trust it as you would a shared library.

    `weights` supply or replace its own; see `Model.with_weights`. `callbacks` are as for
    `compile`. A file that this machine cannot run, or whose callbacks are missing, is refused.
    """
    model = Model(with_callbacks(_core.Runner.load(path, threads), callbacks))
    if weights is not None:
        model = model.with_weights(weights)
    _core.open_runner(model._runner)
    return model
