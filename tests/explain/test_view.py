"""Uses the page in headless Chromium."""

import os
import shutil

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect, sync_playwright

import plait as pl
from tests.harness import BACKENDS, ROOT, Backend, Tool

DIAMOND = """(float[64,64] x, float[64,64] w) => (float[64,64] y) {
    [fork] a = MatMul(x, w)
    [left] b = Abs(a)
    [twin] c = Abs(a)
    [right] d = Exp(c)
    [join] e = Add(b, d)
    [last] y = MatMul(e, w)
}"""
HOSTILE = [
    "</script><script>window.hacked = 1</script>",
    "\"><img src=x onerror='window.hacked = 1'>",
    "<!-- DATA --> \\ größe 模型 🙂",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not path and not os.getenv("CI"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Afterwards checks that the page had no error, and asked for nothing but itself."""
    context, errors, requests = browser.new_context(offline=True), [], []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body.ready")
        return page

    yield open_page
    context.close()
    assert not errors
    assert len([url for url in requests if not url.startswith("data:")]) == 1


def write_page(tool, model, *options):
    tool.succeed("view", tool.write_model(model), "-o", "report.html", *options)
    return tool.folder / "report.html"


@pytest.fixture(scope="module")
def diamond(tmp_path_factory):
    return write_page(Tool(BACKENDS["cpu"], tmp_path_factory.mktemp("view")), DIAMOND)


def find(page, text):
    page.keyboard.press("/")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def test_ops_are_drawn_inside_their_kernels(open_page, diamond):
    first, second = open_page(diamond).locator(".group").all()
    expect(first.locator(".op .name")).to_have_text(["matmul", "abs", "exp", "add"])
    outer, inner = (
        first.locator("rect").first.bounding_box(),
        first.locator(".op").last.bounding_box(),
    )
    assert outer["y"] < inner["y"] < outer["y"] + outer["height"] < second.bounding_box()["y"]


@pytest.mark.parametrize(
    "target, button, instruction",
    [("cpu", "Assembly", "k0_matmul:"), ("cuda", "PTX", ".entry k0_")],
)
def test_a_click_leads_from_source_to_kernel_to_code(open_page, plait, target, button, instruction):
    page = open_page(write_page(plait, DIAMOND, "--target", target))
    page.locator(".op", has_text="right").click()
    for fact in ["right", "exp", "k0_matmul", "room for one"]:
        expect(page.locator("#details")).to_contain_text(fact)
    page.locator("#details").get_by_role("button", name=button).click()
    expect(page.locator("#code-text")).to_contain_text(instruction)


def test_the_tree_leads_from_a_fork_to_its_join(open_page, diamond):
    page = open_page(diamond)
    find(page, "left")
    page.keyboard.press("d")
    expect(page.locator(".group")).to_have_count(0)
    expect(page.locator(".dominator")).to_contain_text("join")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".selected")).to_contain_text("join")


def test_arrow_keys_follow_edges_between_kernels(open_page, diamond):
    page = open_page(diamond)
    find(page, "last")
    page.keyboard.press("ArrowUp")
    expect(page.locator(".selected")).to_contain_text("join")


def test_stepping_to_a_pass_shows_its_diff(open_page, diamond):
    page = open_page(diamond)
    page.keyboard.press("2")
    labels = page.locator("#pass-list .title > :first-child")
    expect(labels.first).to_have_text("import")
    for _ in range(labels.all_inner_texts().index("cse.1")):
        page.keyboard.press("]")
    expect(page.locator("#pass-text .removed", has_text="plait.abs")).to_have_count(1)


def test_a_node_in_no_kernel_names_the_pass_that_took_it(open_page, diamond):
    page = open_page(diamond)
    find(page, "twin")
    expect(page.locator("#details")).to_contain_text("the pass cse")
    page.get_by_role("button", name="Follow through the passes").click()
    expect(page.locator("#pass-text .removed", has_text="plait.abs")).to_contain_text("twin")


def test_names_stay_text(open_page, plait):
    model = onnx.load(plait.write_model(DIAMOND))
    nodes = model.graph.node
    nodes[0].name, nodes[3].name, nodes[4].name, nodes[5].name = *HOSTILE, "in BAD bytes"
    model.graph.output[0].name = nodes[5].output[0] = HOSTILE[0]
    path = plait.folder / "<b>&.onnx"
    path.write_bytes(model.SerializeToString().replace(b"BAD", b"\xff\xfe!"))
    page = open_page(write_page(plait, path))
    for name in [*HOSTILE, "in ��! bytes"]:
        find(page, name)
        expect(page.locator("#details .name")).to_have_text(name)
    page.keyboard.press("2")
    expect(page.locator("#pass-text")).to_contain_text("</script>")
    expect(page.locator("h1")).to_have_text(path.name)
    assert page.evaluate("window.hacked") is None and page.locator("img").count() == 0


def test_a_long_program_is_drawn_a_stretch_at_a_time(open_page, plait):
    layers = "".join(f"[n{i}] x{i + 1} = MatMul(x{i}, x0) " for i in range(900))
    page = open_page(write_page(plait, f"(float[8,8] x0) => (float[8,8] x900) {{ {layers} }}"))
    find(page, "n899")
    expect(page.locator(".selected")).to_be_in_viewport()
    assert page.locator(".op").count() <= 400 and page.locator("[role=option]").count() < 100


def test_a_traced_loop_leads_to_its_body(open_page, tmp_path):
    def power(x):
        return pl.while_loop(lambda y: y.sum() < 100, lambda y: y @ x, x)

    pl.jit(power, view=tmp_path / "report.html")(np.ones((8, 8), np.float32))
    page = open_page(tmp_path / "report.html")
    find(page, "# while")
    page.locator("#details dd").last.get_by_role("button").last.click()
    expect(page.locator(".selected")).to_contain_text("matmul")


def test_a_model_without_kernels_has_a_page(open_page, plait):
    (plait.folder / "empty.mlir").write_text("func.func @main() { return }")
    page = open_page(write_page(plait, plait.folder / "empty.mlir"))
    expect(page.locator("#summary")).to_contain_text("0 kernel calls")


def test_a_users_pass_is_among_the_others(open_page, tmp_path):
    tool = Tool(Backend(ROOT / "bazel-bin/examples/my-plait"), tmp_path)
    model = "(float[9] x) => (float[9] y) <float three = {3}> { y = Div(x, three) }"
    page = open_page(write_page(tool, model))
    expect(page.locator(".op .name")).to_have_text(["mul"])
    page.keyboard.press("2")
    page.locator("#pass-list [role=option]", has_text="your pass").click()
    expect(page.locator("#pass-text .removed", has_text="plait.div")).to_have_count(1)
