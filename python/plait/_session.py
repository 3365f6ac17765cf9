"""ONNX Runtime's `InferenceSession`, over `plait.Model`."""

import copy
import itertools
import threading
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from plait import _core
from plait._core import Error, Program
from plait._custom_ops import CustomOps, adapt
from plait._model import IN_MEMORY, Model
from plait._options import Compiler, FilePath
from plait._session_options import SessionOptions

Provider: TypeAlias = str | tuple[str, Mapping[str, Any]]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_MOST_VARIANTS = 32
# ONNX's names for element types, where NumPy or ml_dtypes has another.
_DTYPES = {"float": "float32", "double": "float64"}
# The types that cross a model's signature as one code to a byte, with the type of that byte.
_NARROW = {
    "int2": ("int2", np.int8),
    "int4": ("int4", np.int8),
    "uint2": ("uint2", np.uint8),
    "uint4": ("uint4", np.uint8),
    "float4e2m1": ("float4_e2m1fn", np.uint8),
    "float8e4m3fn": ("float8_e4m3fn", np.uint8),
    "float8e4m3fnuz": ("float8_e4m3fnuz", np.uint8),
    "float8e5m2": ("float8_e5m2", np.uint8),
    "float8e5m2fnuz": ("float8_e5m2fnuz", np.uint8),
    "float8e8m0": ("float8_e8m0fnu", np.uint8),
}


@dataclass
class NodeArg:
    """An input or output as the model declares it. A size is a number, a name or None."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str
    domain: str
    description: str
    graph_name: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def get_available_providers() -> list[str]:
    """ONNX Runtime's names for the devices that Plait can use on this machine."""
    return [_CUDA, _CPU] if _core.has_gpu() else [_CPU]


def get_device() -> str:
    """As in ONNX Runtime: "GPU" if there is one, else "CPU"."""
    return "GPU" if _core.has_gpu() else "CPU"


def _choose_provider(providers: Sequence[Provider]) -> str:
    for provider in providers:
        name, options = (provider, {}) if isinstance(provider, str) else provider
        if name == _CUDA and _core.has_gpu() and int(options.get("device_id", 0)) != 0:
            raise Error("Plait uses GPU 0; choose it with CUDA_VISIBLE_DEVICES")
        if name == _CPU or name in get_available_providers():
            return name
        warnings.warn(f"{name} is not available; Plait goes on to the next", stacklevel=3)
    return _CPU


def _element_name(port: NodeArg) -> str:
    return port.type[len("tensor(") : -1]


def _narrow_type(element: str) -> Any:
    import ml_dtypes  # Only such models need it.

    return getattr(ml_dtypes, _NARROW[element][0])


def _convert(port: NodeArg, given: Any) -> Any:
    """Lists take the declared element type, and arrays of a narrow one become its codes."""
    element = _element_name(port)
    if isinstance(given, list | tuple):
        narrow = element in _NARROW
        given = np.asarray(
            given, _narrow_type(element) if narrow else _DTYPES.get(element, element)
        )
    if element not in _NARROW or getattr(given, "dtype", None) != _narrow_type(element):
        return given
    byte = _NARROW[element][1]
    return np.asarray(given).view(byte) if "float" in element else np.asarray(given, byte)


def _restore(port: NodeArg, codes: Any) -> Any:
    element = _element_name(port)
    if element not in _NARROW or codes.dtype != _NARROW[element][1]:
        return codes
    return (codes.view if "float" in element else codes.astype)(_narrow_type(element))


class InferenceSession:
    """Runs an ONNX model as ONNX Runtime's class of this name does. Threads may share it.

    It compiles the model once, for all sizes. If the code depends on the shapes or the values of
    inputs, it compiles for each that it meets instead.

    Args:
        path_or_bytes: A `.onnx` or `.onnxtxt` file, or the contents of a `.onnx` file.
        sess_options: Plait's `SessionOptions`, or ONNX Runtime's.
        providers: The first that is available is used, or else the CPU.
        provider_options: For each provider, its options.
        custom_ops: As for `plait.compile`.
    """

    def __init__(
        self,
        path_or_bytes: FilePath | bytes,
        sess_options: Any = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        custom_ops: CustomOps | None = None,
        **ignored: Any,
    ) -> None:
        if isinstance(path_or_bytes, bytes):
            self._file, contents = Path(IN_MEMORY), path_or_bytes
        else:
            self._file, contents = Path(path_or_bytes).absolute(), None
        self._contents: bytes | None = contents
        self._custom_ops = dict(custom_ops or {})
        self._options = sess_options or SessionOptions()
        self._threads: int | None = self._options.intra_op_num_threads or None
        if provider_options:
            providers = list(zip(map(str, providers or ()), provider_options, strict=True))
        self._provider = _choose_provider(providers or ())
        self._variants: dict[Hashable, Model] = {}
        self._decisive: set[str] = set()  # The inputs whose values the code depends on.
        self._series = itertools.count()
        self._lock = threading.Lock()
        self._read_metadata()
        self._general = self._compile_for_all_inputs()
        if not self._contents and (self._overridable or not self._general):
            self._contents = self._file.read_bytes()  # The file may be gone when it is needed.
        elif self._general and not self._overridable:
            self._contents = None

    def _read_metadata(self) -> None:
        *ports, fields = _core.read_onnx_metadata(self._file, self._contents)
        self._metadata = ModelMetadata(*fields)
        dims = getattr(self._options, "_dims", {})
        self._dims = {n: dims[n] for _, _, shape in ports[0] for n in shape or () if n in dims}
        # An input that is no tensor of numbers has no type, and is refused at once.
        self._has_ranks = all(shape is not None or not kind for _, kind, shape in ports[0])
        self._inputs, self._outputs, self._overridable = (
            {
                name: NodeArg(name, kind, [self._dims.get(n, n) for n in shape or ()])
                for name, kind, shape in group
            }
            for group in ports
        )

    def _load(self, shapes: dict[str, Any], constants: dict[str, Any]) -> Program:
        dims = {name: (size, size) for name, size in self._dims.items()}
        options = _core.LoadOptions(dims, shapes, constants, [], None)
        options.random_series = next(self._series)  # Each variant counts its runs from 0.
        options.set_custom_ops(adapt(self._custom_ops))
        return Program._load(self._file, options, keep_weights=False, contents=self._contents)

    def _compile(self, program: Program) -> Model:
        target = "cuda" if self._provider == _CUDA else "cpu"
        return Model(Compiler(target=target, threads=self._threads).compile(program))

    def _compile_for_all_inputs(self) -> Model | None:
        """None if the code depends on the inputs. Raises the errors that do not."""
        if not self._has_ranks:
            return None
        try:
            model = self._compile(self._load({}, {}))
        except Error as error:
            if not hasattr(error, "_needed_input") and self._recurs_at_fixed_sizes(error):
                raise
            return None
        for port in model.outputs:
            if not (declared := self._outputs[port.name]).shape:
                declared.shape = list(port.shape)
        return model

    def _recurs_at_fixed_sizes(self, error: Error) -> bool:
        shapes = {
            name: [size if isinstance(size, int) else 1 for size in port.shape]
            for name, port in self._inputs.items()
        }
        try:
            self._compile(self._load(shapes, {}))
        except Error as other:
            return str(other) == str(error)
        return False

    def _variant_for(self, feed: dict[str, Any]) -> Model:
        """The model for the shapes of these arrays, and for the values of those that matter."""
        shapes = {name: feed[name].shape for name in self._inputs}
        while True:
            fixed = sorted(feed.keys() & (self._decisive | self._overridable.keys()))
            constants = {name: np.asarray(feed[name]) for name in fixed}
            values = ((name, x.dtype, x.shape, x.tobytes()) for name, x in constants.items())
            key = (*shapes.values(), *values)
            try:
                known = self._variants.pop(key, None)
                model = known or self._compile(self._load(shapes, constants))
                break
            except Error as error:
                needed = getattr(error, "_needed_input", None)
                if needed not in feed or needed in constants:
                    raise
                self._decisive.add(needed)
        self._variants[key] = model  # The last to be used comes last.
        if len(self._variants) > _MOST_VARIANTS:
            del self._variants[next(iter(self._variants))]
        return model

    def _check_names(self, output_names: Sequence[str], feed: Mapping[str, Any]) -> None:
        if missing := [name for name in self._inputs if name not in feed]:
            raise Error(f"the inputs {missing} are missing")
        for name in feed.keys() - self._inputs.keys() - self._overridable.keys():
            raise Error(f"the model has no input '{name}'; it has {list(self._inputs)}")
        for name in output_names:
            if name not in self._outputs:
                raise Error(f"the model has no output '{name}'; it has {list(self._outputs)}")

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[Any]:
        """The outputs with these names, or all of them for None."""
        self._check_names(output_names or (), input_feed)
        if run_options is not None and run_options.terminate:
            raise Error("the run's options have `terminate` set")
        feed = {
            name: _convert(self._inputs.get(name) or self._overridable[name], given)
            for name, given in input_feed.items()
        }
        model = self._general
        if not model or len(feed) > len(self._inputs):
            with self._lock:
                model = self._variant_for({k: _core.borrow_array(x) for k, x in feed.items()})
        outputs = model(*(feed[port.name] for port in model.inputs))
        names = output_names or outputs.keys()
        return [_restore(self._outputs[name], outputs[name]) for name in names]

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that every run needs."""
        return copy.deepcopy(list(self._inputs.values()))

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in the order that `run` gives them."""
        return copy.deepcopy(list(self._outputs.values()))

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have defaults. Each other value of them is compiled for."""
        return copy.deepcopy(list(self._overridable.values()))

    def get_modelmeta(self) -> ModelMetadata:
        """What the file says about itself."""
        return copy.deepcopy(self._metadata)

    def get_providers(self) -> list[str]:
        """The one that runs the model comes first."""
        return list(dict.fromkeys([self._provider, _CPU]))

    def get_session_options(self) -> Any:
        """Those that it was made with."""
        return self._options

    def __getstate__(self) -> dict[str, Any]:
        """ONNX Runtime's own options do not pickle."""
        options = SessionOptions(intra_op_num_threads=self._threads or 0)
        return vars(self) | {"_lock": None, "_options": options, "_variants": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())
