"""Models that keep state, call back, or find their sizes in data."""

import copy
import re
import threading

import numpy as np
import onnx
import pytest

import plait
from tests.harness import ROOT


def source(graph):
    header = '<ir_version: 10, opset_import: ["": 21, "my": 1]> graph '
    return onnx.parser.parse_model(header + graph).SerializeToString()


HISTORY = source("""(float[n] x, float[seen] past) => (float[] y, float[] present) {
    present = Concat<axis = 0>(past, x)
    y = my.Same(present) }""")
CUSTOM = source("(float[n] x) => (float[] y) { t = my.Same<by = 3>(x)  y = Neg(t) }")
SAME = {"my.Same": lambda x, **_: x}


def keeping(**options):
    return plait.compile(
        HISTORY, state={"present": "past"}, max_length=4, custom_ops=SAME, **options
    )


def test_the_manuals_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/state.md").read_text(), re.DOTALL)
    exec(example, {"np": np, "onnx": onnx, "plait": plait})


def test_a_saved_model_starts_with_an_empty_state(tmp_path):
    model = keeping()
    model([1.0])
    model.save(tmp_path / "model.plait")
    loaded = plait.load(tmp_path / "model.plait")
    assert [port.name for port in loaded.inputs] == ["x"]
    assert loaded([2.0])["y"].tolist() == [2]
    assert model([3.0])["y"].tolist() == [1, 3]


def test_a_state_is_not_shared_by_a_copy():
    with pytest.raises(plait.Error, match="fresh"):
        copy.deepcopy(keeping())


def test_two_threads_cannot_use_one_state():
    entered, leave = threading.Event(), threading.Event()

    def wait(x):
        entered.set()
        leave.wait()
        return x

    model = keeping(callbacks={"my.Same": wait})
    first = threading.Thread(target=model, args=([1.0],))
    first.start()
    entered.wait()
    with pytest.raises(plait.Error, match="in use"):
        model([2.0])
    leave.set()
    first.join()
    assert model([3.0])["y"].tolist() == [1, 3]


def test_a_file_asks_for_its_callbacks_by_name(tmp_path):
    callbacks = {"my.Same": lambda x, by: x * by}
    plait.compile(CUSTOM, custom_ops=SAME, callbacks=callbacks).save(tmp_path / "model.plait")
    with pytest.raises(plait.Error, match=r"needs the callback 'my\.Same'"):
        plait.load(tmp_path / "model.plait")
    assert plait.load(tmp_path / "model.plait", callbacks=callbacks)([1, 2])["y"].tolist() == [
        -3,
        -6,
    ]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x, by: x[1:], plait.Error, r"must return f32\[2\], not f32\[1\]"),
        (lambda x, by: (x, x), plait.Error, "must return 1 array"),
        (lambda x, by: by / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_callbacks_failure_is_the_runs(function, error, message):
    model = plait.compile(CUSTOM, custom_ops=SAME, callbacks={"my.Same": function})
    with pytest.raises(error, match=message):
        model([1, 2])


def test_an_output_whose_size_is_in_the_data_cannot_be_given():
    model = plait.compile(source("(float[n] x) => (int64[] y) { y = NonZero(x) }"))
    assert model([0, 5, 0, 7])["y"].tolist() == [[1, 3]]
    with pytest.raises(plait.Error, match="depend on data"):
        model([0, 5], out=np.empty((1, 1), np.int64))
