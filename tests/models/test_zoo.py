import json

import numpy as np
import pytest

from tests.harness import assert_relative_error, load_arrays
from tests.models.small_zoo import SMALL_CACHE, SMALL_ZOO
from tools.bench import zoo

FULL_ZOO = zoo.MODELS | zoo.FUSION_GRAPHS


def errors_of_pytorch_in_half(name, models, folder):
    """The relative L2 error of each output. It is kept beside the model, being slow on a CPU."""
    path = folder / "half_errors.json"
    if not path.exists():
        model, inputs = zoo.build(name, models)
        halves = tuple(x.half() if x.is_floating_point() else x for x in inputs)
        outputs = zoo.evaluate((model.half(), halves))
        errors = {
            key: float(np.linalg.norm(outputs[key].float().numpy() - want) / np.linalg.norm(want))
            for key, want in load_arrays(folder / "expected.npz").items()
        }
        assert np.isfinite(list(errors.values())).all()
        path.write_text(json.dumps(errors))
    return json.loads(path.read_text())


def check(tool, folder, *options, limits=None):
    outputs = tool.run(folder / "model.onnx", load_arrays(folder / "inputs.npz"), *options)
    assert_relative_error(outputs, load_arrays(folder / "expected.npz"), limits)


def check_half(tool, name, models, folder):
    errors = errors_of_pytorch_in_half(name, models, folder)
    check(tool, folder, "--precision", "f16", limits={k: 2 * e for k, e in errors.items()})


@pytest.mark.parametrize("name", SMALL_ZOO)
def test_small_model_matches_pytorch(tool, name):
    check(tool, zoo.exported(name, SMALL_ZOO, SMALL_CACHE))


@pytest.mark.parametrize("name", SMALL_ZOO)
def test_small_model_in_f16_errs_at_most_twice_as_much_as_pytorch(compiler, name):
    check_half(compiler, name, SMALL_ZOO, zoo.exported(name, SMALL_ZOO, SMALL_CACHE))


@pytest.mark.full
@pytest.mark.parametrize("name", FULL_ZOO)
def test_full_model_matches_pytorch(plait, name):
    check(plait, zoo.exported(name))


@pytest.mark.full
@pytest.mark.parametrize("name", FULL_ZOO)
def test_full_model_in_f16_errs_at_most_twice_as_much_as_pytorch(plait, name):
    check_half(plait, name, FULL_ZOO, zoo.exported(name))
