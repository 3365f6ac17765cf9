"""`plait.compile(torch.export.export(...))`, and `.pt2` files."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim

import plait
import plait.numpy as pnp
from tests.harness import ROOT
from tests.torch.compiled import Lambda, assert_near, exported


def classifier():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(8, 4)).eval()


def test_sizes_keep_their_names_and_ranges_in_a_saved_model(tmp_path):
    model, sizes = classifier(), {0: Dim("batch", max=16), 2: Dim("height", min=4, max=99)}
    exported(model, torch.randn(2, 3, 8, 8), dynamic_shapes=[sizes]).save(tmp_path / "model.plait")
    loaded = plait.load(tmp_path / "model.plait")
    assert loaded.inputs[0].shape == ("batch", 3, "height", 8)
    for x in torch.randn(1, 3, 5, 8), torch.randn(7, 3, 20, 8):
        assert_near(loaded(x)[0], model(x))
    with pytest.raises(plait.Error, match="exported for batch <= 16"):
        loaded(torch.randn(17, 3, 8, 8))


def test_a_size_may_be_derived_from_one_that_no_input_has():
    def pairs(x, y):
        return x[1:].view(-1, 2).sum(1) + y[::3]

    n = Dim("n", min=2)
    model = exported(
        Lambda(pairs), torch.ones(9), torch.ones(12), dynamic_shapes=[{0: 2 * n + 1}, {0: 3 * n}]
    )
    x, y = torch.randn(15), torch.randn(21)
    assert_near(model(x, y)[0], pairs(x, y))
    with pytest.raises(plait.Error):
        model(torch.ones(16), y)


@pytest.mark.parametrize("is_saved", [False, True])
def test_what_tracing_assumed_of_a_size_is_checked(is_saved, tmp_path):
    module = Lambda(lambda x: x + 1 if x.shape[0] % 3 == 1 else x - 1)
    source = torch.export.export(module, (torch.ones(4),), dynamic_shapes=[{0: Dim.AUTO}])
    if is_saved:
        torch.export.save(source, source := tmp_path / "model.pt2")
    model = plait.compile(source)
    assert model(torch.ones(7))[0].tolist() == [2] * 7
    with pytest.raises(plait.Error, match="exported for"):
        model(torch.ones(5))


def test_inputs_and_outputs_have_the_modules_names():
    def mix(x, factor, others):
        return {"scaled": x * factor, "more": [others["y"] + 1, None, x.shape[0]]}

    model = exported(Lambda(mix), torch.ones(2), 3, {"y": torch.ones(1)})
    results = model(x=torch.ones(2), others_y=torch.zeros(1))
    assert {k: x.tolist() for k, x in results.items()} == {
        "scaled": [3, 3],
        "more.0": [1],
        "more.2": 2,
    }


def test_the_weights_are_a_snapshot_that_can_be_replaced_by_name():
    model, other, x = classifier(), classifier(), torch.randn(2, 3, 8, 8)
    fast, wanted = exported(model, x), model(x)
    model[-1].weight.data.zero_()
    assert_near(fast(x)[0], wanted)
    weights = {x.name: other.state_dict()[x.name].numpy() for x in fast.listed_weights}
    assert_near(fast.with_weights(weights)(x)[0], other(x))


def test_buffers_and_inputs_are_updated_in_place():
    ours, theirs = (nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(4)) for _ in range(2))
    model = exported(ours, torch.randn(8, 4))
    for x in torch.randn(2, 8, 4):
        y = x.clone()
        assert_near([model(x)[0], x], [theirs(y), y])
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_sizes_may_depend_on_data():
    def positive(x):
        return x[x > 0].exp()

    model, x = exported(Lambda(positive), torch.randn(9)), torch.randn(9)
    assert_near(model(x)[0], positive(x))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers_are_exported(kind):
    model, x = kind(4, 8, 2, bidirectional=True).eval(), torch.randn(3, 2, 4)
    assert_near(tuple(exported(model, x)(x)), model(x))


@torch.library.custom_op("plait_tests::shifted", mutates_args=())
def shifted(x: torch.Tensor, by: float) -> torch.Tensor:
    return x + by


shifted.register_fake(lambda x, by: torch.empty_like(x))


class Lacking(nn.Module):
    def forward(self, x):
        y = shifted(x, 2.0)
        return torch.digamma(y)


def test_the_error_lists_each_lacking_op_with_its_line():
    with pytest.raises(plait.Error) as caught:
        exported(Lacking(), torch.ones(3))
    line = Lacking.forward.__code__.co_firstlineno
    assert str(caught.value).splitlines()[1:] == [
        f"  plait_tests::shifted at {__file__}:{line + 1}",
        f"  aten::digamma at {__file__}:{line + 2}",
    ]


def test_a_lacking_op_can_be_supplied():
    ops = {shifted: lambda x, by: x + by, "aten::digamma": lambda x: pnp.log(x) - 0.5 / x}
    x = torch.tensor([500.0, 900.0])
    assert_near(exported(Lacking(), x, ops=ops)(x)[0], Lacking()(x))


def test_a_supplied_op_of_the_wrong_shape_is_refused():
    with pytest.raises(plait.Error, match=r"digamma \(expected the shape \[3\], but got f32\[2\]"):
        exported(
            Lambda(lambda x: x.digamma()), torch.ones(3), ops={"aten::digamma": lambda x: x[1:]}
        )


def command(*arguments, python=sys.executable):
    environment = os.environ | {"PLAIT_PYTHON": python, "PYTHONPATH": str(ROOT / "python")}
    tool = ROOT / "bazel-bin/tools/plait"
    return subprocess.run([tool, *arguments], env=environment, capture_output=True, text=True)


def test_the_command_compiles_a_pt2_file(tmp_path):
    model, x = classifier(), torch.randn(3, 3, 8, 8)
    program = torch.export.export(model, (x[:2],), dynamic_shapes=[{0: Dim.DYNAMIC}])
    torch.export.save(program, tmp_path / "my model.pt2")
    assert command("compile", tmp_path / "my model.pt2", "--dim", "input_0=3").returncode == 0
    assert_near(plait.load(tmp_path / "my model.plait")(x)[0], model(x))


def test_the_bare_command_says_what_a_pt2_file_needs(tmp_path):
    (tmp_path / "model.pt2").touch()
    result = command("compile", tmp_path / "model.pt2", python="")
    assert result.returncode == 1 and "PLAIT_PYTHON" in result.stderr


def test_a_damaged_pt2_file_is_refused(tmp_path):
    (tmp_path / "model.pt2").write_bytes(b"PK nothing")
    with pytest.raises(plait.Error, match="PyTorch cannot read"):
        plait.compile(tmp_path / "model.pt2")


def test_an_exported_model_runs_on_each_back_end(tool, tmp_path):
    model, x = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval(), torch.randn(2, 5, 16)
    plait._core.save_program(exported(model, x)._program(), tmp_path / "model.mlir")
    assert_near(tool.run(tmp_path / "model.mlir", {"src": np.asarray(x)})["output"], model(x))


@pytest.mark.parametrize("span", [slice(2), slice(-2, None)])
def test_a_slice_that_was_traced_for_a_longer_axis_is_refused(span):
    model = exported(Lambda(lambda x: x[span] * 2), torch.ones(5), dynamic_shapes=[{0: Dim.AUTO}])
    with pytest.raises(plait.Error, match="traced for a longer axis"):
        model(torch.ones(1))
