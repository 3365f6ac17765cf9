"""Turns the result of `torch.export.export` into a program of Plait's."""

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.utils._pytree import TreeSpec

from plait import _core
from plait._core import Error, Value, ops
from plait._options import FilePath
from plait._recording import Names, output_name
from plait._torch import decompositions, lacking, runtime
from plait._torch.nodes import example_of
from plait._torch.settings import by_name
from plait._torch.symbols import Symbols, bare_symbol
from plait._torch.tensors import DTYPES, SYMBOLIC, Unsupported, objection_to, to_numpy
from plait._torch.translate import Supplied, Translator
from plait._trees import Path

RANDOM_KEY = "random_key"
_UPDATES = (
    OutputKind.BUFFER_MUTATION,
    OutputKind.PARAMETER_MUTATION,
    OutputKind.USER_INPUT_MUTATION,
)


def _paths_in(spec: TreeSpec, path: Path = ()) -> Iterator[Path]:
    if spec.is_leaf():
        yield path
    keys = getattr(spec.context, "_fields", spec.context)
    is_named = (
        isinstance(keys, list | tuple) and [type(x) for x in keys] == [str] * spec.num_children
    )
    for position, child in enumerate(spec.children()):
        yield from _paths_in(child, (*path, keys[position] if is_named else position))


def _shape_env_of(program: ExportedProgram) -> Any:
    return torch.export.exported_program._get_shape_env(program.graph_module)


def _recall_guards(program: ExportedProgram) -> None:
    """A file keeps as code what tracing assumed of the sizes. Running it records that again."""
    if program._guards_code and not _shape_env_of(program).guards:
        if not (check := getattr(program.module(), "_guards_fn", None)):
            raise Error("the program assumes things of its sizes, but has lost its example inputs")
        given = zip(
            program.graph.find_nodes(op="placeholder"),
            program.graph_signature.input_specs,
            strict=True,
        )
        check(*(example_of(x) for x, spec in given if spec.kind == InputKind.USER_INPUT))


class _Importer:
    def __init__(self, program: ExportedProgram, supplied: Supplied) -> None:
        self._program, self._names = program, Names()
        signature = program.graph_signature
        placeholders = program.graph.find_nodes(op="placeholder")
        self._specs = dict(zip(placeholders, signature.input_specs, strict=True))
        by_target = {spec.target or node.name: node for node, spec in self._specs.items()}
        results = zip(signature.output_specs, program.graph.output_node().args[0], strict=True)
        self._updates = {by_target[spec.target]: x for spec, x in results if spec.kind in _UPDATES}
        self.graph = _core.Graph.begin("torch.export")
        self._symbols = Symbols(self.graph, self._solve_for)
        key, state = functools.cache(self._key), frozenset(self._updates)
        self._translator = Translator(self.graph, self._symbols, self._weight, supplied, key, state)
        self._ports: dict[Node, tuple[str, Value]] = {}
        # What a call passes for the inputs that it may leave out.
        self.defaults: dict[str, Callable[[], Any]] = {}

    def run(self) -> _core.Program:
        given = [node for node, spec in self._specs.items() if spec.kind == InputKind.USER_INPUT]
        for node in dict.fromkeys([*given, *self._updates]):
            self._enter(node, self._specs[node])
        for node, (_, port) in self._ports.items():
            shape = self._symbols.shape(getattr(example_of(node), "shape", ()))
            self._translator.values[node] = ops.with_shape(port, shape)
        self._require_assumptions()
        self._translator.run_all(self._program.graph_module)
        lacking.refuse(self._translator.failures)
        return self._finish()

    def _tensor_for(self, spec: Any) -> Any:
        held = self._program.state_dict
        return held[spec.target] if spec.target in held else self._program.constants[spec.target]

    def _enter(self, node: Node, spec: Any) -> None:
        example = example_of(node)
        if not isinstance(example, (torch.Tensor, *SYMBOLIC)):
            return  # Exporting has made it a constant.
        name = self._names.claim(spec.target or node.name)
        if objection := objection_to(example):
            raise Error(f"Plait cannot take the input '{name}', which has or is {objection}")
        if isinstance(example, torch.Tensor):
            shape = [self._port_size(size, f"{name}_{i}") for i, size in enumerate(example.shape)]
            self._ports[node] = name, self.graph.input(name, DTYPES[example.dtype], shape)
        else:
            self._ports[node] = name, self.graph.input(name, np.int64, [])
            self._symbols.values[bare_symbol(example)] = self._ports[node][1]
        if spec.target:
            self.defaults[name] = self._tensor_for(spec).detach

    def _port_size(self, size: Any, name: str) -> Any:
        """It has the name of the user's `Dim`, if the program still knows that."""
        if symbol := bare_symbol(size):
            shapes = size.node.shape_env
            given = (
                shapes.source_name_to_debug_name.get(x.name)
                for x in shapes.var_to_sources.get(symbol, ())
            )
            name = next(filter(None, given), name)
        return self._symbols.port_size(size, name)

    def _solve_for(self, symbol: sympy.Symbol, _as_size: bool) -> None:
        """An axis may be `2*n + 1` where none is `n`."""
        for node, (_, port) in self._ports.items():
            for size, actual in zip(
                getattr(example_of(node), "shape", ()), port.shape, strict=True
            ):
                if isinstance(size, torch.SymInt) and size.node.expr.free_symbols == {symbol}:
                    factor, offset = sympy.Poly(size.node.expr, symbol).all_coeffs()
                    self._symbols.sizes[symbol] = (actual - int(offset)) // int(factor)
                    return
        raise Unsupported(f"the size {symbol}, which no input has")

    def _require_assumptions(self) -> None:
        if not (shapes := _shape_env_of(self._program)):
            return
        conditions = [shapes.replace(guard.expr) for guard in shapes.guards]
        for symbol, allowed in self._program.range_constraints.items():
            if allowed.lower > 2:  # PyTorch takes every size to be at least 2, and allows less.
                conditions.append(sympy.Ge(symbol, allowed.lower, evaluate=False))
            if allowed.upper.is_Integer:
                conditions.append(sympy.Le(symbol, allowed.upper, evaluate=False))
        names = {x: sympy.Symbol(str(size)) for x, size in self._symbols.sizes.items()}
        for condition in conditions:
            if all(map(self._symbols.knows, condition.free_symbols)):
                message = f"the program was exported for {condition.xreplace(names)}"
                self._symbols.require(condition, message)

    def _key(self) -> Value:
        name = self._names.claim(RANDOM_KEY)
        self.defaults[name] = runtime.random_key
        return self.graph.input(name, np.int64, []).astype(np.uint64)

    def _weight(self, node: Node) -> Any:
        if node.op == "get_attr":
            return self._translator.constant(node)
        spec = self._specs[node]
        if spec.kind == InputKind.TOKEN:
            raise Unsupported("an effect")
        elements = to_numpy(self._tensor_for(spec))
        if spec.kind == InputKind.PARAMETER or spec.persistent:
            return self.graph.weight(elements, spec.target)
        return self.graph.constant(elements)

    def _finish(self) -> _core.Program:
        """The outputs are the module's results, and then the inputs that are updated."""
        specs, names = self._program.graph_signature.output_specs, Names()
        results = zip(specs, self._program.graph.output_node().args[0], strict=True)
        own = [x for spec, x in results if spec.kind == OutputKind.USER_OUTPUT]
        outputs = [
            (names.claim(output_name(path)), self._translator.scalar_or_tensor(x))
            for path, x in zip(_paths_in(self._program.call_spec.out_spec), own, strict=True)
            if x is not None and not isinstance(x, str)
        ]
        for node, new in self._updates.items():
            name, port = self._ports[node]
            self.graph.tie(port, len(outputs))
            value = self._translator.value(new).astype(port.dtype)
            outputs.append((names.claim(name), ops.with_shape(value, port.shape)))
        return self.graph.finish(outputs)


def import_program(
    source: ExportedProgram | FilePath, functions: Mapping[Any, Callable[..., Any]] | None
) -> tuple[_core.Program, dict[str, Callable[[], Any]]]:
    """The program, and what gives each of the inputs that the module does not have."""
    supplied = by_name(functions)
    program = source if isinstance(source, ExportedProgram) else _load(source)
    _recall_guards(program)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # PyTorch warns of its own code.
        program = program.run_decompositions(decompositions.for_export(supplied))
    importer = _Importer(program, supplied)
    try:
        return importer.run(), importer.defaults
    finally:
        importer.graph.end()


def _load(file: FilePath) -> ExportedProgram:
    try:
        return torch.export.load(file)
    except Exception as error:  # A bad archive can fail in any way.
        raise Error(f"PyTorch cannot read {file}: {error}") from error
