"""How programs are compiled and run."""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict

from plait import _core

type FilePath = str | os.PathLike[str]
type Precision = Literal["f32", "f16", "bf16"]


class CodeOptions(TypedDict, total=False):
    """The keywords that `jit` and `compile` share.

    Attributes:
        target: The device, by default the CPU.
        precision: What the operands of f32 matmuls and convolutions are rounded to.
        cpu: "x86-64-v3", "x86-64-v4", "aarch64" or a list of them, by default "native".
        arch: The oldest GPU to run on, by default sm_80.
        threads: CPU threads, by default all that the process may use.
        cache: False neither uses nor fills the cache of compiled code on disk.
        dump_ir: A folder for the IR after each pass, and for the generated code.
    """

    target: Literal["cpu", "cuda"]
    precision: Precision
    cpu: str | Sequence[str] | None
    arch: Literal["sm_80", "sm_90"] | None
    threads: int | None
    cache: bool
    dump_ir: FilePath | None


class Compiler:
    """CodeOptions that have been checked."""

    def __init__(
        self,
        target: str = "cpu",
        precision: str = "f32",
        cpu: str | Sequence[str] | None = None,
        arch: str | None = None,
        threads: int | None = None,
        cache: bool = True,
        dump_ir: FilePath | None = None,
    ) -> None:
        names = cpu if cpu is None or isinstance(cpu, str) else ",".join(cpu)
        self._target = _core.Target(target, precision, names, arch)
        self._threads, self._cache, self._dump_ir = threads, cache, dump_ir

    def compile(self, program: _core.Program) -> _core.Runner:
        """Uses the program up."""
        return program._compile(self._target, self._dump_ir, self._cache, self._threads)
