"""How ONNX files are read: their graphs, functions, weights and signatures."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.harness import BACKENDS, Tool, assert_close

X = np.array([1, -2, 3], np.float32)
WEIGHTS = np.arange(300, dtype=np.float32).reshape(100, 3)


@pytest.fixture
def reference(tmp_path):
    return Tool(BACKENDS["reference"], tmp_path)


def parse(graph, opset=21, functions=""):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(f"{header} graph {graph} {functions}")


def unary(body, opset=21, functions=""):
    return parse(f"(float[3] x) => (float[3] y) {{ {body} }}", opset, functions)


def refusal(tool, model, *options):
    return tool.fail("compile", tool.write_model(model), "-o", "model.plait", *options)


def test_nodes_may_come_in_any_order(reference):
    model = unary("y = Add(b, a) b = Abs(a) a = Neg(x)")
    assert_close(reference.run(model, {"x": X}), {"y": abs(X) - X})


def test_a_chain_of_50000_nodes_in_reverse_imports(reference):
    chain = " ".join(f"v{i} = Identity(v{i + 1})" for i in range(50_000))
    model = unary(f"y = Neg(v0) {chain} v50000 = Abs(x)")
    assert_close(reference.run(model, {"x": X}), {"y": -abs(X)})


def test_an_unsupported_op_that_no_output_needs_is_left_out(reference):
    assert_close(reference.run(unary("z = Unheard(x) y = Neg(x)"), {"x": X}), {"y": -X})


def test_an_opset_from_the_future_imports(reference):
    assert_close(reference.run(unary("y = Neg(x)", opset=99), {"x": X}), {"y": -X})


@pytest.mark.parametrize(
    ("body", "opset", "cause"),
    [
        ("y = Neg(a) a = Neg(y)", 21, "cycle"),
        ("y = Neg(x) y = Abs(x)", 21, "two nodes compute the value 'y'"),
        ("y = Neg(z)", 21, "defines the value 'z'"),
        ("y = Add(x)", 21, "input 1 is missing"),
        ("y = Neg(x, x)", 21, "input 1 is not supported"),
        ("y, z = Neg(x)", 21, "output 1 is not supported"),
        ("y = Relu<ceiling = 6.0>(x)", 21, "attribute 'ceiling' is not supported"),
        ("y = Softmax<axis = 0.0>(x)", 21, "'axis' must be of type INT"),
        ('y = Gelu<approximate = "sigmoid">(x)', 21, "approximate 'sigmoid' is not supported"),
        ("y = Softmax<axis = 1>(x)", 21, "node 'y' (Softmax of f32[3]): axis 1 is out of range"),
        ("y = Cast<to = 8>(x)", 21, "STRING is not supported"),
        ("n = Shape(x) y = CenterCropPad(x, n)", 99, "only up to opset"),
    ],
)
def test_bad_graph_is_refused(plait, body, opset, cause):
    assert cause in refusal(plait, unary(body, opset))


LOCAL = '<domain: "local", opset_import: ["": 21, "local": 1]>'


def test_functions_pass_attributes_and_defaults_on(reference):
    functions = f"""
        {LOCAL} Inner<slope: float = 0.5>(a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}
        {LOCAL} Outer<leak>(a) => (b) {{ b = local.Inner<slope: float = @leak>(a) }}"""
    model = unary("a = local.Outer<leak = 0.25>(x) y = local.Outer(a)", functions=functions)
    assert_close(reference.run(model, {"x": X}), {"y": np.where(X < 0, X / 8, X)})


def test_a_function_that_calls_itself_is_refused(plait):
    model = unary("y = local.F(x)", functions=f"{LOCAL} F(a) => (b) {{ b = local.F(a) }}")
    assert "nest more than" in refusal(plait, model)


def test_unsupported_ops_inside_functions_are_listed_with_the_rest(plait):
    functions = f"{LOCAL} F(a) => (b) {{ b = Unseen(a) }}"
    model = unary("a = local.F(x) y = Unheard(a)", functions=functions)
    assert "Unheard ('y'), Unseen ('b')" in refusal(plait, model)


BRANCHING = """(float[n] x) => (float[n] y) {
    size = Size(x)
    three = Constant<value_int = 3>()
    long = Greater(size, three)
    y = If(long)<then_branch = a () => (float[n] t) { t = Neg(later) },
                 else_branch = b () => (float[n] e) { e = Abs(later) }>
    later = Add(x, x)
}"""


@pytest.mark.parametrize(("size", "sign"), [(3, 1), (4, -1)])
def test_if_takes_the_branch_that_sizes_choose(reference, size, sign):
    x = np.ones(size, np.float32)
    assert_close(reference.run(BRANCHING, {"x": x}, "--dim", f"n={size}"), {"y": sign * 2 * x})


@pytest.mark.parametrize(("size", "sign"), [(3, 1), (4, -1)])
def test_if_on_a_symbolic_size_is_decided_in_the_run(plait, size, sign):
    x = np.ones(size, np.float32)
    assert_close(plait.run(BRANCHING, {"x": x}), {"y": sign * 2 * x})


LIFTING = BRANCHING.replace("Abs(later)", "Flatten<axis = 0>(x)")


def test_if_whose_branches_differ_in_rank_asks_for_the_size(plait):
    assert "--dim" in refusal(plait, LIFTING)


def test_running_a_model_fixes_the_sizes_that_it_needs(plait):
    assert_close(plait.run(LIFTING, {"x": X}), {"y": X[None]})


def test_running_a_model_supplies_a_missing_shape(plait):
    model = unary("y = Neg(x)")
    model.graph.input[0].type.tensor_type.ClearField("shape")
    assert "--shape" in refusal(plait, model)
    assert_close(plait.run(model, {"x": WEIGHTS}), {"y": -WEIGHTS})


def test_stale_annotations_are_ignored(plait):
    model = "(float[n] x) => (int8[7, 7] y) <float[2, 2] a> { a = Neg(x) y = Abs(a) }"
    assert_close(plait.run(model, {"x": X}), {"y": abs(X)})


def test_names_may_have_slashes_and_any_letters(plait):
    model = parse("(float[n] x) => (float[n] y) { y = Neg(x) }")
    graph, (given, made) = model.graph, ("/größe/x:0", "../输出/y")
    graph.input[0].name = graph.node[0].input[0] = given
    graph.output[0].name = graph.node[0].output[0] = graph.node[0].name = made
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = "länge + 1"
    assert_close(plait.run(plait.compile(model), {given: X}), {made: -X})


def test_one_name_may_stand_on_axes_that_need_not_be_equal(plait):
    model = """(float[b, n] past, float[b, n] new, float[b, n] mask) => (float[b, n] y) {
        all = Concat<axis = 1>(past, new)
        y = Mul(all, mask)
    }"""
    compiled = plait.compile(model)
    inputs = {"past": WEIGHTS[:, :2], "new": WEIGHTS[:, 2:], "mask": WEIGHTS}
    assert_close(plait.run(compiled, inputs), {"y": WEIGHTS * WEIGHTS})
    assert "new: f32[b, new_1]" in plait.succeed("inspect", compiled)


def test_caches_that_must_each_fit_one_mask_keep_their_name(plait):
    model = """(float[p] k, float[p] v, float[t] mask) => (float[p] a, float[p] b)
        <int64[1] zero = {0}> {
        m = Shape(k) n = Shape(v) c = Slice(mask, zero, m) d = Slice(mask, zero, n)
        a = Add(k, c) b = Add(v, d)
    }"""
    assert "v: f32[p]" in plait.succeed("inspect", plait.compile(model))


def test_an_initializer_that_is_also_an_input_is_a_default(reference):
    model = "(float[3] x, float[3] w) => (float[3] y) <float[3] w = {1, 2, 3}> { y = Mul(x, w) }"
    assert_close(reference.run(model, {"x": X}), {"y": X * np.float32([1, 2, 3])})
    fixed = reference.write_arrays({"w": X}, "w.npz")
    assert_close(reference.run(model, {"x": X}, "--const", fixed), {"y": X * X})


def test_unnamed_sizes_are_independent(tool):
    model = parse("(float[?, ?] x) => (float[?, ?] y) { y = Transpose(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = -1
    assert_close(tool.run(model, {"x": WEIGHTS}), {"y": WEIGHTS.T})


def test_a_shape_fixes_its_named_sizes_in_other_inputs(plait):
    model = plait.write_model("(float[n] a, float[n] b) => (float[n] y) { y = Add(a, b) }")
    assert "b: f32[7]" in plait.succeed("compile", model, "--shape", "a=7")
    assert "do not broadcast" in refusal(plait, model, "--shape", "a=7", "--shape", "b=8")
    assert "does not fit" in refusal(plait, model, "--shape", "a=7", "--dim", "n=8")


def save_with_weights(folder, **entries):
    """A model whose weights lie at an odd offset. `entries` override what it says of them."""
    folder.mkdir(exist_ok=True)
    (folder / "weights.bin").write_bytes(b"pad" + WEIGHTS.tobytes())
    tensor = numpy_helper.from_array(WEIGHTS, "w")
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in ({"location": "weights.bin", "offset": 3} | entries).items():
        tensor.external_data.add(key=key, value=str(value))
    model = parse("(float[3] x) => (float[100, 3] y) { y = Add(x, w) }")
    model.graph.initializer.append(tensor)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_weights_need_no_alignment(tool):
    assert_close(tool.run(save_with_weights(tool.folder), {"x": X}), {"y": X + WEIGHTS})


@pytest.mark.full
def test_weights_may_exceed_2_gb(plait):
    rows, width = 2**19 + 2**16, 1024
    path = save_with_weights(plait.folder, offset=0)
    table = np.memmap(plait.folder / "weights.bin", np.float32, "w+", shape=(rows, width))
    table[-1] = np.arange(width)
    table.flush()
    model = parse("(int64[2] x) => (float[2, 1024] y) { y = Gather(w, x) }")
    model.graph.initializer.extend(onnx.load(path, load_external_data=False).graph.initializer)
    model.graph.initializer[0].dims[:] = rows, width
    path.write_bytes(model.SerializeToString())
    compiled = plait.compile(path)
    assert_close(
        plait.run(compiled, {"x": np.array([0, rows - 1])}), {"y": np.array(table[[0, -1]])}
    )
    compiled.unlink()


def test_a_model_and_its_weights_may_be_links_into_one_folder(reference):
    snapshot = reference.folder / "snapshot"
    snapshot.mkdir()
    for blob in save_with_weights(reference.folder / "blobs").parent.iterdir():
        (snapshot / blob.name).symlink_to(blob)
    assert_close(reference.run(snapshot / "model.onnx", {"x": X}), {"y": X + WEIGHTS})


@pytest.mark.parametrize("location", ["../outside.bin", "{folder}/outside.bin", "link.bin"])
def test_weights_outside_the_models_folder_are_refused(plait, location):
    (plait.folder / "outside.bin").write_bytes(b"pad" + WEIGHTS.tobytes())
    model = save_with_weights(plait.folder / "model", location=location.format(folder=plait.folder))
    (model.parent / "link.bin").symlink_to(plait.folder / "outside.bin")
    assert "not inside the model's folder" in refusal(plait, model)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"offset": 4}, "truncated"),
        ({"offset": 2**64 - 1}, "truncated"),
        ({"offset": -1}, "not an offset"),
        ({"length": 12}, "12 bytes of data"),
    ],
)
def test_weights_that_do_not_fit_are_refused(plait, entries, cause):
    assert cause in refusal(plait, save_with_weights(plait.folder, **entries))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "uint32", "float16", "float64"])
def test_elements_may_lie_in_typed_fields(reference, dtype):
    values = np.array([0, 1, -1]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    model = unary("y = Identity(w)")
    model.graph.initializer.append(helper.make_tensor("w", code, [3], values))
    assert_close(reference.run(model, {"x": X}), {"y": values})
