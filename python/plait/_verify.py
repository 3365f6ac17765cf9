"""`verify`: checks the compiler on a program. See docs/debugging.md."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from plait import _core
from plait._core import Error, Program, Verdict
from plait._options import CodeOptions, Compiler, FilePath, Precision


def verify(
    source: FilePath | Program,
    inputs: Mapping[str, ArrayLike],
    /,
    *,
    expected: Mapping[str, ArrayLike] | None = None,
    tolerance: float | None = None,
    find_nan: bool = False,
    reproducer: FilePath | None = None,
    dims: Mapping[str, int] | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    outputs: Sequence[str] = (),
    io_precision: Precision | None = None,
    **options: Unpack[CodeOptions],
) -> Verdict:
    """Compares the compiled results of a file or a traced program with the interpreter's.

    The verdict is true if they match. Otherwise it names the pass or kernel at fault.

    Args:
        expected: Outputs to compare with, in place of the interpreter's.
        tolerance: The relative L2 error to allow. By default it follows from rounding.
        find_nan: First looks for the op that yields NaN or infinity.
        reproducer: A folder for the few ops that show a fault.
        dims, constants, outputs, io_precision, options: As for `compile`.
    """
    if callable(source):
        raise Error("a function needs arguments: verify `plait.trace(function, *arguments)`")
    if options.get("time_passes"):
        raise Error("time_passes does not go with verify, which compiles many times")
    if expected is not None and not expected:
        raise Error("`expected` has no arrays")
    compiler = Compiler(**options)
    sizes = {name: (size, size) for name, size in (dims or {}).items()}
    changes = _core.LoadOptions(sizes, {}, dict(constants or {}), outputs, io_precision)
    if isinstance(source, Program):
        program = source._specialize(changes)
    else:
        program = Program._load(source, changes, keep_weights=False)
    return _core.verify(
        program,
        dict(inputs),
        compiler.target_for(program),
        compiler.observers(),
        dict(expected or {}),
        tolerance,
        find_nan,
        reproducer,
        options.get("threads"),
    )
