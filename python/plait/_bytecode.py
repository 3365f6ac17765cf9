"""Whose a piece of Python code is, and which names it reads."""

import dis
import functools
import re
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from plait import _core

_LIBRARIES = tuple(f"{Path(file).parent}/" for file in (__file__, np.__file__))
_core.set_library_paths(_LIBRARIES)

# Code that uses one of these may read attributes that it does not name.
_REFLECTION = {
    "getattr", "hasattr", "vars", "dir", "__dict__", "__getattribute__", "attrgetter",
    "methodcaller", "asdict", "astuple", "getmembers", "dumps",
}  # fmt: skip

_ADD_CONSTANT = r"LOAD_CONST BINARY_OP "
# What follows the load of a variable in a statement that only keeps a tally: `n += 1`,
# `self.n += 1` or `counts["f"] += 1`. No traced value can depend on it.
_TALLY = re.compile(
    rf"{_ADD_CONSTANT}STORE_IT |(LOAD_ATTR )*(COPY LOAD_ATTR {_ADD_CONSTANT}SWAP STORE_ATTR "
    rf"|LOAD_CONST COPY COPY BINARY_(SUBSCR|OP) {_ADD_CONSTANT}SWAP SWAP STORE_SUBSCR )"
)
_LONGEST_TALLY = 16
_APPEND = ("LOAD_ATTR", "append")

# What other releases of Python call the instructions of 3.12.
_SYNONYMS = {
    "LOAD_METHOD": "LOAD_ATTR",
    "LOAD_CLASSDEREF": "LOAD_FROM_DICT_OR_DEREF",
    "LOAD_FAST_BORROW": "LOAD_FAST",
    "LOAD_SMALL_INT": "LOAD_CONST",
}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CELL_LOADS = {"LOAD_DEREF", "LOAD_FROM_DICT_OR_DEREF"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_SUPER_ATTR", "IMPORT_FROM"}
_VARIABLE_LOADS = {*_GLOBAL_LOADS, *_CELL_LOADS, "LOAD_FAST"}
_NAMED_LOADS = _GLOBAL_LOADS | _CELL_LOADS | _ATTRIBUTE_LOADS


@functools.cache
def is_users(file: str) -> bool:
    """Whether a file is from outside Plait, NumPy and the standard library."""
    if file.startswith((*_LIBRARIES, "<frozen ")):
        return False
    return not file.startswith(f"{sysconfig.get_path('stdlib')}/") or "-packages/" in file


@dataclass
class Reads:
    globals: set[str] = field(default_factory=set)
    cells: set[str] = field(default_factory=set)  # Also those that the functions in it read.
    attributes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    inspected: set[str] = field(default_factory=set)  # Names used other than to append to them.
    is_reflective: bool = False


class _Instruction(NamedTuple):
    opname: str
    argval: Any


def _word(instruction: _Instruction, variable: str) -> str:
    is_store = instruction.opname in ("STORE_GLOBAL", "STORE_DEREF")
    return "STORE_IT " if is_store and instruction.argval == variable else f"{instruction.opname} "


def _without_tallies(code: CodeType) -> Iterator[_Instruction]:
    instructions = [
        _Instruction(_SYNONYMS.get(i.opname, i.opname), i.argval)
        for i in dis.get_instructions(code)
        if i.opname != "EXTENDED_ARG"
    ]
    position = 0
    while position < len(instructions):
        instruction = instructions[position]
        position += 1
        if instruction.opname in _VARIABLE_LOADS:
            following = instructions[position : position + _LONGEST_TALLY]
            if tally := _TALLY.match("".join(_word(i, instruction.argval) for i in following)):
                position += tally.group().count(" ")
                continue
        yield instruction


@functools.lru_cache(maxsize=4096)
def reads_of(code: CodeType) -> Reads:
    reads = Reads()
    for instruction, following in pairwise(_without_tallies(code)):  # The last one loads nothing.
        operation, name = instruction.opname, instruction.argval
        if operation in _NAMED_LOADS and (following.opname, following.argval) != _APPEND:
            reads.inspected.add(name)
        if operation in _GLOBAL_LOADS:
            reads.globals.add(name)
        elif operation in _CELL_LOADS:
            reads.cells.add(name)
        elif operation in _ATTRIBUTE_LOADS:
            reads.attributes.add(name)
        elif operation == "IMPORT_NAME":
            reads.imports.add(name)
        elif operation == "MATCH_CLASS":
            reads.is_reflective = True
        elif isinstance(name, CodeType):
            reads.cells |= reads_of(name).cells
    reads.is_reflective |= not _REFLECTION.isdisjoint(reads.globals | reads.attributes)
    return reads
