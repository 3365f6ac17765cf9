import re
import shutil
import subprocess

import numpy as np
import pytest

import plait as pl
from tests.debug import haystack
from tests.harness import ROOT, assert_close
from tools.bench import zoo

SCALE = """(float[4] x) => (float[4] y) <float[4] w = {1, 2, 3, 4}> {
    [times] scaled = Mul(x, w)
    y = Neg(scaled)
}"""


def dump(tool, model, *options):
    tool.compile(model, "--dump-ir", "dump", *options)
    return tool.folder / "dump"


def names(folder, pattern="*.mlir"):
    return sorted(file.name for file in folder.glob(pattern))


def only(folder, pattern):
    (file,) = folder.glob(pattern)
    return file


def test_only_passes_that_change_something_are_dumped(plait):
    passes = [name.split("-", 1)[1] for name in names(dump(plait, SCALE))]
    assert passes == ["import.mlir", "fuse.mlir", "plan-memory.mlir"]


def test_values_keep_their_names_and_nodes_in_every_dump(plait):
    for file in dump(plait, SCALE).glob("*.mlir"):
        assert re.search(r'%scaled = plait.mul %x.* loc\("times"\)', file.read_text())


def test_odd_names_parse_again(plait):
    model = haystack.build(2)
    for node, name in zip(
        model.graph.node, ['a"b\\', "%0", "名前", "x loc(unknown)", "7", "7"], strict=False
    ):
        node.name = name
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = "0/é %1"
    last = only(dump(plait, model), "*-plan-memory.mlir")
    assert 'loc("x loc(unknown)")' in last.read_text()
    plait.succeed("verify", last)


def test_one_pass_is_dumped_even_if_it_changes_nothing(plait):
    assert re.fullmatch(
        r"\d\d-cse.2.mlir", *names(dump(plait, SCALE, "--dump-after", "cse.2"), "[!.w]*")
    )


def test_unknown_pass_is_refused(plait):
    arguments = [plait.write_model(SCALE), "--dump-ir", "dump", "--dump-after", "fusion"]
    assert "no pass 'fusion'" in plait.fail("compile", *arguments)


def test_diffs_patch_the_import_into_the_last_dump(plait, model):
    last = only(dump(plait, model), "*-plan-memory.mlir").read_text()
    folder = dump(plait, model, "--dump-diff")
    assert names(folder) == ["00-import.mlir"]
    lines = (folder / "00-import.mlir").read_text().splitlines()
    for name in names(folder, "*.diff"):
        for hunk in (folder / name).read_text().split("\n@@ ")[1:]:
            header, *body = hunk.splitlines()
            start = int(re.search(r"\+(\d+)", header)[1]) - 1
            old, new = ([line[1:] for line in body if line[0] in signs] for signs in (" -", " +"))
            assert lines[start : start + len(old)] == old
            lines[start : start + len(old)] = new
    assert lines == last.splitlines()


def test_small_change_in_a_python_loop_is_a_small_diff(tmp_path):
    def function(x):
        for i in range(100):
            x = np.tanh(x) + np.tanh(x if i == 5 else -x)
        return x

    pl.jit(function, dump_ir=tmp_path, dump_after="cse.1", dump_diff=True)(np.ones(3, np.float32))
    changed = re.findall(r"^[-+] +%", only(tmp_path, "*.diff").read_text(), re.MULTILINE)
    assert len(changed) == 3


@pytest.mark.parametrize("options", [(), ("--precision", "f16")], ids=["f32", "f16"])
def test_every_dump_resumes_to_the_same_bits_after_a_move(compiler, inputs, options):
    model = haystack.build(4)
    expected = compiler.run(model, inputs, "--dump-ir", "dump", *options)
    moved = shutil.move(compiler.folder / "dump", compiler.folder / "moved")
    for file in moved.glob("*.mlir"):
        compiler.succeed("compile", file, "-o", "resumed.plait")
        assert_close(compiler.run(compiler.folder / "resumed.plait", inputs), expected, 0, 0)


def test_resuming_skips_the_passes_that_have_run(plait, model):
    packed = only(dump(plait, model), "*-hoist-weights.mlir")
    plait.compile(packed, "--dump-ir", "rest")
    assert names(plait.folder / "rest") == [n for n in names(packed.parent) if n >= packed.name]


def test_late_dump_refuses_another_target(plait, model):
    fused = only(dump(plait, model), "*-fuse.mlir")
    assert "cannot be compiled for sm_80" in plait.fail("compile", fused, "--target", "cuda")


def test_late_dump_runs_in_the_interpreter(plait, model, inputs):
    expected = plait.run(model, inputs, "--dump-ir", "dump")
    last = only(plait.folder / "dump", "*-plan-memory.mlir")
    assert_close(plait.run(last, inputs, "--reference"), expected)


@pytest.mark.parametrize(
    ("start", "passes"),
    [("00-import", "--simplify --cse"), ("*-hoist-weights", "--fuse --in-place --plan-memory")],
)
def test_output_of_plait_opt_keeps_names_and_weights(plait, model, inputs, start, passes):
    expected = plait.run(model, inputs, "--dump-ir", "dump")
    command = [ROOT / "bazel-bin/tools/plait-opt", only(plait.folder / "dump", f"{start}.mlir")]
    text = subprocess.check_output([*command, *passes.split()], text=True)
    assert "%squashed = plait.tanh" in text
    (plait.folder / "elsewhere.mlir").write_text(text)
    assert_close(plait.run(plait.folder / "elsewhere.mlir", inputs), expected)


def test_weights_of_another_type_are_refused(plait, model):
    text = dump(plait, model) / "00-import.mlir"
    text.write_text(text.read_text().replace('"w3"', '"w99"'))
    assert "parameter 'w99'" in plait.fail("compile", text)


def test_new_dump_removes_the_old_one_and_nothing_else(plait, model):
    folder = dump(plait, model)
    (folder / "03-notes.mlir").write_text("mine")
    dump(plait, SCALE, "--dump-after", "import")
    assert names(folder, "[!.w]*") == ["00-import.mlir", "03-notes.mlir"]


def test_text_of_the_user_keeps_its_weights(plait, model):
    folder = dump(plait, model)
    shutil.copy(folder / "00-import.mlir", folder / "mine.mlir")
    dump(plait, SCALE)
    plait.compile(folder / "mine.mlir")


@pytest.mark.parametrize("was_dumped", [True, False], ids=["edited", "namesake"])
def test_file_of_the_user_is_not_replaced(plait, was_dumped):
    (plait.folder / "dump").mkdir()
    if was_dumped:
        dump(plait, SCALE)
    (plait.folder / "dump/00-import.mlir").write_text("mine")
    assert "would be lost" in plait.fail("compile", plait.write_model(SCALE), "--dump-ir", "dump")
    assert (plait.folder / "dump/00-import.mlir").read_text() == "mine"


def test_dump_does_not_replace_its_own_source(plait):
    source = only(dump(plait, SCALE), "*-fuse.mlir")
    assert "is being read" in plait.fail("compile", source, "--dump-ir", "dump")


def test_time_passes_covers_every_step(plait, model):
    table = plait.call("compile", model, "--time-passes").stderr
    for step in ["import", "cse.2", "prepare weights", "LLVM", "link", "total"]:
        assert re.search(rf"\d ms .*{step}$", table, re.MULTILINE)


def test_python_dumps_times_and_resumes(tmp_path, model, inputs, capsys):
    first = pl.compile(model, precision="f16", dump_ir=tmp_path / "dump", time_passes=True)
    assert re.search("import.*fuse.*link", capsys.readouterr().err, re.DOTALL)
    resumed = pl.compile(only(tmp_path / "dump", "*-fuse.mlir"))
    assert_close(dict(resumed(inputs)), dict(first(inputs)), 0, 0)


def test_pass_of_a_user_is_dumped_timed_resumed_from_and_verified(mine, model):
    assert "reciprocal" in mine.call("compile", model, "--time-passes", "--dump-ir", "dump").stderr
    after = only(mine.folder / "dump", "*-reciprocal.mlir")
    assert "%h1 = plait.mul" in after.read_text()
    assert "%h1 = plait.mul" in mine.succeed("opt", "--reciprocal", "dump/00-import.mlir")
    assert "matches" in mine.succeed("verify", after)


@pytest.mark.full
def test_dumps_of_bert_are_under_a_megabyte(plait):
    folder = dump(plait, zoo.exported("bert_base") / "model.onnx")
    assert max(file.stat().st_size for file in folder.glob("*.mlir")) < 10**6
