import numpy as np
import pytest

from tests.debug import haystack
from tests.harness import ROOT, Backend, Tool


@pytest.fixture
def model(tmp_path):
    return haystack.write(tmp_path)


@pytest.fixture
def inputs():
    shape = (haystack.SIZE, haystack.SIZE)
    return {"h0": np.random.default_rng(1).normal(size=shape).astype(np.float32)}


@pytest.fixture
def buggy(tmp_path, monkeypatch):
    """`buggy(name)` is the tool with that bug of PlaitBuggy.cpp."""

    def plant(bug):
        monkeypatch.setenv("BUG", bug)
        return Tool(Backend(ROOT / "bazel-bin/tests/debug/plait-buggy"), tmp_path)

    return plant


@pytest.fixture
def mine(tmp_path):
    """The example of a tool with a user's pass."""
    return Tool(Backend(ROOT / "bazel-bin/examples/my-plait"), tmp_path)
