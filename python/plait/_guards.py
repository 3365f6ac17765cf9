"""Checks that say whether all that a trace could read is still the same.

A guard is a tuple `(value, probe, *arguments)`, which holds while `probe(*arguments)` is `value`.
The probes are built in, so that C++ checks a guard in tens of nanoseconds.

The walk goes from the globals, cells and defaults of the code that runs, through all items of
containers, and through those attributes of objects whose names that code mentions.
"""

import contextvars
import functools
import sys
import types
import weakref
from collections import ChainMap, UserDict, UserList, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plait import _core
from plait._bytecode import is_users, reads_of

_MISSING = object()
_IMMUTABLE_TYPE = 1 << 8  # Among the flags of a type.
_IMMUTABLE = (int, float, complex, str, bytes, type(None), range, np.number, np.dtype, np.ufunc)
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_COLLECTIONS = (list, set, deque, UserList, *_VIEWS)
_MAPPINGS = (dict, UserDict, ChainMap, types.MappingProxyType)

# Objects that call or hold others with no code of the user's naming them.
_WRAPPERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__self__", "__func__"),
    types.BuiltinMethodType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    functools.partial: ("func", "args", "keywords"),
    functools.partialmethod: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    np.vectorize: ("pyfunc",),
}


def _is_library(module: types.ModuleType) -> bool:
    contents = vars(module)
    if isinstance(file := contents.get("__file__"), str):
        return not is_users(file)
    return contents.get("__name__") in sys.builtin_module_names


def _is_installed_module(owner: object) -> bool:
    is_module = issubclass(type(owner), types.ModuleType)
    return is_module and "-packages/" in str(vars(owner).get("__file__"))


def _imported(names: set[str], namespace: dict[str, Any]) -> list[types.ModuleType]:
    """The loaded modules that import statements with these names may mean."""
    package = str(namespace.get("__package__") or "").split(".")
    parents = [".".join(package[:depth]) for depth in range(len(package) + 1)]
    names = names | {name.partition(".")[0] for name in names}
    wanted = {f"{parent}.{name}".strip(".") for parent in parents for name in names}
    return [sys.modules[name] for name in wanted if name in sys.modules]


def _items_of(mapping: Mapping[Any, Any]) -> tuple[Any, ...]:
    return tuple(mapping.items())


def _elements_of(array: Any) -> tuple[object, ...]:
    """For the arrays of other libraries. PyTorch's must be detached first."""
    elements = np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)
    return str(elements.dtype), elements.shape, elements.tobytes()


def _is_buffer(found: Any) -> bool:
    try:
        memoryview(found).release()
    except TypeError:
        return False
    return True


def _attribute_getter(owner: object) -> Callable[[object, str], Any]:
    """A `getattr` that passes over the `__getattribute__` and `__getattr__` written in Python."""
    getters = (vars(kind).get("__getattribute__") for kind in type(owner).__mro__)
    return next(each for each in getters if isinstance(each, types.WrapperDescriptorType))


def _own_dict(owner: object) -> dict[str, Any] | None:
    try:
        found = _attribute_getter(owner)(owner, "__dict__")
    except AttributeError:
        return None
    return found if isinstance(found, dict) else None


def _contents(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _slot(descriptor: types.MemberDescriptorType, owner: object) -> object:
    try:
        return descriptor.__get__(owner)
    except (AttributeError, TypeError):
        return _MISSING


@dataclass
class _Owner:
    """An object with attributes, and where Python looks for them."""

    value: object
    own: dict[str, Any] | None
    classes: list[type]

    def tables(self) -> list[tuple[object, Mapping[str, Any]]]:
        first = [] if self.own is None else [(self.own, self.own)]
        return [*first, *((kind, vars(kind)) for kind in self.classes)]


class Guards:
    """Grows as more code runs: a new name is looked up in all the objects that were reached."""

    def __init__(self) -> None:
        self.checks: list[tuple[Any, ...]] = []
        self.arrays: list[np.ndarray[Any, Any]] = []
        self._seen: dict[int, object] = {}  # Holding each object keeps its id from being reused.
        self._pending: list[object] = []
        self._entries: set[tuple[int, str]] = set()  # What is guarded, and of which object.
        self._running: set[tuple[int, int]] = set()
        self._functions: dict[int, list[types.FunctionType]] = defaultdict(list)  # By code.
        self._ran: dict[int, types.CodeType] = {}
        self._owners: list[_Owner] = []
        self._names = {"__wrapped__"}
        self._is_reflective = False
        self._inspected: set[str] = set()
        self._logs: dict[str, list[object]] = defaultdict(list)  # Lists that are only appended to.

    def add_objects(self, objects: Iterable[object]) -> None:
        self._pending.extend(objects)
        while self._pending:
            found = self._pending.pop()
            if not issubclass(type(found), _IMMUTABLE) and id(found) not in self._seen:
                self._seen[id(found)] = found
                self._visit(found)

    def add_code(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        """Adds what `code`, which is about to run with these globals, can read."""
        if (id(code), id(namespace)) in self._running:
            return
        self._running.add((id(code), id(namespace)))
        self._ran[id(code)] = code
        reads = reads_of(code)
        self._inspected |= reads.inspected
        for name in list(self._logs) if reads.is_reflective else reads.inspected:
            self._pending.extend(self._logs.pop(name, ()))
        # Python calls special methods without naming them.
        self._add_names({*reads.attributes, code.co_name}, reads.is_reflective)
        for name in reads.globals:
            self._follow_name(namespace, name, namespace.get, name, _MISSING)
        if "globals" in reads.globals:
            self._pending.append(namespace)
        for function in self._functions.pop(id(code), ()):
            self._enter(function)
        self.add_objects(_imported(reads.imports, namespace))

    def _guard(self, probe: Callable[..., Any], *arguments: object) -> Any:
        value = probe(*arguments)
        self.checks.append((value, probe, *arguments))
        return value

    def _follow(self, probe: Callable[..., Any], *arguments: object) -> None:
        self._pending.append(self._guard(probe, *arguments))

    def _guard_once(self, owner: object, aspect: str, *probe: Any) -> Any:
        if (id(owner), aspect) in self._entries:
            return None
        self._entries.add((id(owner), aspect))
        return self._guard(*probe)

    def _follow_name(self, owner: object, name: str, *probe: Any) -> None:
        value = self._guard_once(owner, name, *probe)
        is_log = type(value) is list and name not in self._inspected and not self._is_reflective
        (self._logs[name] if is_log else self._pending).append(value)

    def _visit(self, found: Any) -> None:
        kind = type(found)
        if str(kind.__module__).startswith("plait.") and not issubclass(kind, tuple):
            self._pending.append(getattr(found, "__wrapped__", None))
        elif not (issubclass(kind, types.ModuleType) and _is_library(found)):
            self._visit_contents(found)
            self._visit_owner(found)
        for wrapper, fields in _WRAPPERS.items():
            if issubclass(kind, wrapper):
                self._pending.extend(getattr(found, field) for field in fields)

    def _visit_contents(self, found: Any) -> None:
        kind = type(found)
        if issubclass(kind, np.ndarray):
            self._visit_array(found)
        elif issubclass(kind, tuple | frozenset):
            self._pending.extend(found)
        elif issubclass(kind, _COLLECTIONS):
            self._follow(tuple, found)
        elif kind is dict:
            self._follow(tuple, found.items())
        elif issubclass(kind, _MAPPINGS):
            self._follow(_items_of, found)
        elif kind is types.FunctionType:
            self._visit_function(found)
        elif issubclass(kind, weakref.ref):
            self._follow(found)
        elif kind is contextvars.ContextVar:
            self._follow(found.get, _MISSING)
        elif hasattr(kind, "__array__"):
            self._visit_foreign_array(found)
        elif _is_buffer(found):
            self._guard(bytes, found)

    def _visit_array(self, array: np.ndarray[Any, Any]) -> None:
        self.arrays.append(array)
        for field in ("shape", "dtype"):
            self._guard(getattr, array, field)
        plain = np.asarray(array)
        if plain.dtype.hasobject:
            self._follow(lambda: tuple(plain.flat))
        else:
            in_order = plain.T if plain.flags.fnc else plain
            self._guard(_core.has_bytes, in_order, in_order.tobytes())

    def _visit_foreign_array(self, array: object) -> None:
        try:
            self._guard(_elements_of, array)
        except Exception as error:
            raise _core.Error(
                f"the function can reach a {type(array).__name__} whose elements cannot be watched "
                "for changes; convert it to a NumPy array"
            ) from error

    def _visit_function(self, function: types.FunctionType) -> None:
        if not is_users(function.__code__.co_filename):  # It may wrap one of the user's.
            self._pending.extend(_contents(cell) for cell in function.__closure__ or ())
        elif id(function.__code__) in self._ran:
            self._enter(function)
        else:
            self._functions[id(function.__code__)].append(function)

    def _enter(self, function: types.FunctionType) -> None:
        code = self._guard(getattr, function, "__code__")
        for field in ("__defaults__", "__kwdefaults__"):
            if getattr(function, field):
                self._follow(getattr, function, field)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name in reads_of(code).cells and _contents(cell) is not _MISSING:
                self._follow_name(cell, name, getattr, cell, "cell_contents")

    def _visit_owner(self, found: Any) -> None:
        bases = found.__mro__ if issubclass(type(found), type) else ()
        classes = [c for c in (*bases, *type(found).__mro__) if not c.__flags__ & _IMMUTABLE_TYPE]
        owner = _Owner(found, _own_dict(found), classes)
        if owner.tables():
            self._owners.append(owner)
            self._visit_attributes(owner, self._names)

    def _add_names(self, names: set[str], is_reflective: bool) -> None:
        new = names - self._names
        if new or is_reflective > self._is_reflective:
            self._names |= new
            self._is_reflective |= is_reflective
            for owner in self._owners:
                self._visit_attributes(owner, new)

    def _visit_attributes(self, owner: _Owner, names: set[str]) -> None:
        tables = owner.tables()
        present = {name for _, table in tables for name in names & table.keys()}
        if self._is_reflective and not _is_installed_module(owner.value):
            for holder, table in tables:
                self._guard_once(holder, "its keys", tuple, table.keys())
                present |= {name for name in table if not str(name).startswith("__")}
        if present and owner.own is not None:  # It can be replaced, or differ between threads.
            getter = _attribute_getter(owner.value)
            self._guard_once(owner.value, "its dict", getter, owner.value, "__dict__")
        for name in sorted(present, key=str):
            for holder, table in tables:  # All of them: a new entry would hide those after it.
                self._follow_name(holder, name, table.get, name, _MISSING)
                if type(slot := table.get(name)) is types.MemberDescriptorType:
                    self._follow_name(owner.value, name, _slot, slot, owner.value)
