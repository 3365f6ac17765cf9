import os
import pty
import re
import subprocess

import numpy as np
import pytest

import plait as pl

TEXT = """!a = !plait.tensor<[2, 3], f32>
!b = !plait.tensor<[3, 2], f32>
func.func @main(%x: !a, %y: !b) -> !a {{
  %before = plait.neg %x : !a
  {}
  return %z : {}
}}
"""


def underlined(message):
    lines = message.splitlines()
    (row,) = (i for i, line in enumerate(lines) if re.fullmatch(r" *\| *\^~*", line))
    return lines[row - 1][lines[row].index("^") : len(lines[row])]


def write(tool, line, returned="!a"):
    (tool.folder / "bad.mlir").write_text(TEXT.format(line, returned))
    return "bad.mlir"


@pytest.mark.parametrize(
    ("line", "returned", "part", "facts"),
    [
        (
            '%z = plait.add %x, %y : !a loc("sum")',
            "!a",
            "%y",
            r"expected: .*2, 3.*actual: .*3, 2.*node 'sum'",
        ),
        (
            "%z = plait.permute %x [1, 0] : (!a) -> !a",
            "!a",
            "!a",
            r"expected: f32.3, 2.\s+actual: +f32.2, 3.",
        ),
        ("%z = plait.permute %x [1, 1] : (!a) -> !a", "!a", "[1, 1]", "does not permute"),
        (
            "%z = plait.matmul %x, %before {dtype = #plait.dtype<f32>} : (!a, !a) -> !a",
            "!a",
            "%before",
            r"expected: f32.3, 3.",
        ),
        ("%z = plait.not %x : !a", "!a", "%x", "expected: tensor of integers or bools"),
        ("%z = plait.neg %y : !b", "!b", "%z", r"expected: f32.2, 3."),
        ("%z = plait.neg %nothing : !a", "!a", "%nothing", "undeclared"),
        ("%z = plait.neg %z : !a", "!a", "%z", "before it is defined"),
        ("%z = plait.negate %x : !a", "!a", "plait.negate", "unknown"),
    ],
    ids=["operand", "result", "attribute", "matmul", "kind", "return", "name", "order", "op"],
)
@pytest.mark.parametrize("command", ["compile", "opt"])
def test_text_is_shown_with_the_wrong_part_underlined(plait, command, line, returned, part, facts):
    message = plait.fail(command, write(plait, line, returned))
    assert re.search(r"bad.mlir:[56]:\d+: ", message) and "4 |   %before = " in message
    assert underlined(message) == part
    assert re.search(facts, message, re.DOTALL)
    assert "\x1b" not in message


@pytest.mark.parametrize("bug", ["malformed", "malformed-builtin"])
def test_pass_that_breaks_the_ir_is_named_with_the_op_and_its_node(buggy, model, bug):
    message = buggy(bug).fail("compile", model)
    assert "the pass 'narrow' made malformed IR" in message
    assert "= plait.cast %a3" in message and "%sum3 = plait.add" in message
    assert re.search(r"expected: f16.24, 24.\s+actual: +f32.24, 24.\s+from: +node 'wave'", message)


def test_broken_op_is_traced_to_its_line_of_python(buggy):
    def wave(x):
        return np.sin(x)

    tool = buggy("malformed")
    pl.jit(wave, dump_ir=tool.folder)(np.ones(3, np.float32))
    line = wave.__code__.co_firstlineno + 1
    assert f"from:     {__file__}:{line}" in tool.fail("compile", "00-import.mlir")


def test_pipeline_that_leaves_work_undone_is_refused(buggy, model):
    assert "is in no kernel" in buggy("no-fusion").fail("compile", model)


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_terminal_gets_colour_unless_it_declines(plait, no_color, is_coloured):
    command = [plait.backend.binary, "opt", write(plait, "%z = plait.add %x, %y : !a")]
    screen, terminal = pty.openpty()
    subprocess.run(command, cwd=plait.folder, stderr=terminal, env={"NO_COLOR": no_color})
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert (b"\x1b[1;31m%y\x1b[0m" in shown.read(4096)) == is_coloured
