"""Programs over the C API: the examples, and mistakes that must not compile."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.harness import ROOT

CLASSIFIER = ROOT / "examples/classifier.onnxtxt"
POINTS = np.array([[1, 0], [-0.5, 2]], np.float32)

# Each `{}` is an array of tensors.
CALLS = [
    "plait_engine_push(0, 0, 0, {}, 1, {}, 1, 0)",
    "plait_engine_push_async(0, 0, 0, {}, 1, {}, 1, 0)",
    "plait_engine_push_run(0, 0, {}, 1, {}, 1, 0)",
    "plait_context_run(0, {}, 1, {}, 1, 0)",
    "plait_context_run_into(0, {}, 1, {}, 1, 0)",
    "plait_context_create_outputs(0, {}, 1, {}, 1)",
]


def compiles(language, call):
    """With the compiler's default warnings, none of which is an error."""
    source = f"#include <plait/engine.h>\nplait_status *f(plait_tensor *one) {{ return {call}; }}"
    clang = Path(os.environ["PLAIT_TOOLCHAIN"], "bin/clang")
    command = [clang, "-fsyntax-only", f"-I{ROOT}/include", "-x", language, "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True).returncode == 0


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("call", CALLS)
def test_one_tensor_in_the_place_of_an_array_does_not_compile(language, call):
    assert compiles(language, call.format("&one", "&one"))
    assert not compiles(language, call.format("one", "&one"))
    assert not compiles(language, call.format("&one", "one"))


def numbers_printed_by(program, plait):
    plait.succeed("compile", CLASSIFIER, "-o", "model.plait")
    command = [ROOT / "bazel-bin" / program, plait.folder / "model.plait"]
    words = subprocess.check_output(command, text=True).split()
    return [float(word) for word in words if word != "probabilities:"]


@pytest.fixture
def probabilities(plait):
    return plait.run(CLASSIFIER, {"points": POINTS})["probabilities"]


def test_the_c_example_classifies_its_points(plait, probabilities):
    printed = numbers_printed_by("examples/run_model", plait)
    assert_allclose(printed, probabilities.ravel(), atol=1e-4)


def test_the_manuals_example_classifies_its_points(plait, probabilities):
    printed = numbers_printed_by("tests/runtime/manual_example", plait)
    assert_allclose(printed, probabilities[:, 0], atol=1e-4)
