"""How programs are compiled and run."""

import os
import sys
from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

from plait import _core

FilePath: TypeAlias = str | os.PathLike[str]
Precision: TypeAlias = Literal["f32", "f16", "bf16"]


class CodeOptions(TypedDict, total=False):
    """The keywords that `jit` and `compile` share.

    Attributes:
        target: The device, by default the CPU.
        precision: What the operands of f32 matmuls and convolutions are rounded to.
        cpu: "x86-64-v3", "x86-64-v4", either with "-vnni", "aarch64" or a list of them, by default
            "native".
        arch: The oldest GPU to run on, by default sm_80.
        threads: CPU threads, by default all that the process may use.
        cache: False neither uses nor fills the cache of compiled code on disk.
        dump_ir: A folder for the IR after each pass that changes it, and for the generated code.
        dump_after: Dumps the IR after this pass only.
        dump_diff: Dumps what each pass changes, as a diff.
        time_passes: Prints to stderr where compile time goes.
        view: A file for a page that shows the passes, the graph and the code.
    """

    target: Literal["cpu", "cuda"]
    precision: Precision
    cpu: str | Sequence[str] | None
    arch: Literal["sm_80", "sm_90"] | None
    threads: int | None
    cache: bool
    dump_ir: FilePath | None
    dump_after: str | None
    dump_diff: bool
    time_passes: bool
    view: FilePath | None


class Compiler:
    """CodeOptions that have been checked."""

    def __init__(
        self,
        target: str | None = None,
        precision: str | None = None,
        cpu: str | Sequence[str] | None = None,
        arch: str | None = None,
        threads: int | None = None,
        cache: bool = True,
        dump_ir: FilePath | None = None,
        dump_after: str | None = None,
        dump_diff: bool = False,
        time_passes: bool = False,
        view: FilePath | None = None,
    ) -> None:
        names = cpu if cpu is None or isinstance(cpu, str) else ",".join(cpu)
        self._target = _core.Target(target or "cpu", precision or "f32", names, arch)
        asked = {"target": target, "precision": precision, "cpu": cpu, "arch": arch}
        self._asked = [keyword for keyword, value in asked.items() if value is not None]
        if dump_ir is None and (dump_after or dump_diff):
            raise _core.Error("dump_after and dump_diff need dump_ir")
        self._dump = dump_ir, dump_after, dump_diff
        self._view = view
        self._threads, self._cache, self._is_timed = threads, cache and not time_passes, time_passes

    def target_for(self, program: _core.Program) -> _core.Target:
        """What is not asked for is as a dump records it."""
        return _core.target_for(program, self._target, self._asked)

    def observers(self, timer: _core.StepTimer | None = None) -> _core.CompileOptions:
        """For one compilation."""
        return _core.CompileOptions(*self._dump, timer)

    def start(self, step: str) -> _core.StepTimer:
        """Starts timing the step that makes the program for `compile`."""
        timer = _core.StepTimer()
        timer.start(step)
        return timer

    def compile(self, program: _core.Program, timer: _core.StepTimer | None = None) -> _core.Runner:
        """Uses the program up."""
        timer = timer or _core.StepTimer()
        target, observers = self.target_for(program), self.observers(timer)
        viewer = _core.Viewer()
        if self._view is not None:
            viewer.watch(observers)
        runner = program._compile(target, observers, self._cache, self._threads)
        if self._view is not None:
            viewer.save(self._view, runner)
        if self._is_timed:
            print(timer.report(), end="", file=sys.stderr)
        return runner
