import json
import re

import numpy as np
import onnx
import pytest

MLP = """(float[n,64] x, float[64,64] w) => (float[n,64] y) {
    [first] a = MatMul(x, w)
    [relu1] b = Relu(a)
    [second] c = MatMul(b, w)
    [relu2] y = Relu(c)
}"""
INPUTS = {"x": np.ones((5, 64), np.float32), "w": np.ones((64, 64), np.float32)}


def steps_of(tool, model, *options):
    path = tool.write_model(model)
    compiling = () if path.suffix == ".plait" else tool.backend.options
    return json.loads(tool.succeed("explain", path, "--json", *compiling, *options))["steps"]


def reasons_of(steps):
    return [each["reason"] for step in steps for each in step["operands"] if "step" in each]


def test_identical_kernels_share_code_but_keep_their_own_sources(compiler):
    first, second = steps_of(compiler, MLP)
    assert first["name"] == second["name"]
    assert (first["sources"], second["sources"]) == (["first", "relu1"], ["second", "relu2"])


def test_varying_sizes_give_formulas(compiler):
    step = steps_of(compiler, MLP)[0]
    assert (step["flops"], step["bytes"]) == (f"{2 * 64 * 64 + 64}*n", f"512*n + {4 * 64 * 64}")


def test_inputs_turn_a_compiled_files_formulas_into_numbers(compiler):
    step = steps_of(compiler, compiler.compile(MLP), "-i", compiler.write_arrays(INPUTS))[0]
    assert (step["flops"], step["bytes"]) == (5 * (2 * 64 * 64 + 64), 4 * (2 * 5 * 64 + 64 * 64))


def test_inputs_that_do_not_fit_are_refused(plait):
    arrays = plait.write_arrays(INPUTS | {"x": np.ones((5, 3), np.float32)})
    assert "input 'x'" in plait.fail("explain", plait.write_model(MLP), "-i", arrays)


def test_a_gather_reads_only_the_rows_that_it_picks(plait):
    model = "(float[1000,8] t, int64[3] i) => (float[3,8] y) { y = Gather(t, i) }"
    (step,) = steps_of(plait, model)
    assert step["operands"][0]["bytes"] == 3 * 8 * 4


@pytest.mark.parametrize(
    "reason, model",
    [
        ("room for one", MLP),
        (
            "another kernel has to run between",
            """(float[64,64] x) => (float[64,64] y) {
                a = Softmax(x)  b = MatMul(a, x)  c = MatMul(b, x)  y = Add(a, c) }""",
        ),
        (
            "reduction cannot share the loops",
            """(float[64,64] x) => (float[64,64] y) { a = MatMul(x, x)  y = Softmax(a) }""",
        ),
        (
            "repeated work",
            """(float[2048,1] x, float[1,2048] z, float[2048,2048] w) => (float[2048,2048] y) {
                a = Add(x, z)  b = Erf(a)  c = Sin(b)  y = MatMul(c, w) }""",
        ),
    ],
    ids=["heroes", "cycle", "reduction", "cost"],
)
def test_a_boundary_has_the_reason_that_fusion_gave(compiler, reason, model):
    assert any(reason in each for each in reasons_of(steps_of(compiler, model)))


def test_the_schedule_follows_the_emitters_choice(plait):
    def schedule(*options):
        return steps_of(plait, MLP, "--dim", "n=64", *options)[0]["schedule"]

    assert schedule("--cpu", "x86-64-v3") != schedule("--cpu", "x86-64-v4")
    assert "with FMAs" in schedule("--target", "cuda")
    assert "on tensor cores" in schedule("--target", "cuda", "--precision", "f16")


def test_text_has_each_kernels_facts(compiler):
    text = compiler.succeed("explain", compiler.write_model(MLP), *compiler.backend.options)
    for line in ["sources +second, relu2", "schedule +matmul", "cost +8256.n FLOP", "boundary +#0"]:
        assert re.search(line, text)


def test_names_cannot_control_a_terminal(plait):
    model = onnx.load(plait.write_model(MLP))
    model.graph.node[0].name = "\x1b[2J\nBAD größe"
    path = plait.write_model(model)
    path.write_bytes(path.read_bytes().replace(b"BAD", b"\xff\xfe!"))
    assert r'"\x1b[2J\n��! größe"' in plait.succeed("explain", path)


def test_a_composite_has_the_sources_of_all_that_it_replaced(plait):
    model = """(float[2,16,8] q, float[2,8,16] k, float[2,16,8] v) => (float[2,16,8] y) {
        [scores] s = MatMul(q, k)  [weights] w = Softmax(s)  [mix] y = MatMul(w, v) }"""
    (step,) = steps_of(plait, model)
    assert "attention" in step["name"] and sorted(step["sources"]) == ["mix", "scores", "weights"]
