"""Fixtures for end-to-end tests. `-k reference`, `-k cpu` or `-k gpu` picks a back end."""

import os

import pytest

pytest.register_assert_rewrite("tests.harness")

from tests.harness import BACKENDS, COMPILING_BACKENDS, Tool  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_configure():
    """Tests compile for themselves, and leave the user's cache alone."""
    os.environ["PLAIT_NO_CACHE"] = "1"


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("needs --full")


@pytest.fixture(params=list(BACKENDS))
def tool(request, tmp_path):
    """The tool on each back end: `tool.run(model, {"x": x})` returns the outputs by name."""
    return Tool(BACKENDS[request.param], tmp_path)


@pytest.fixture(params=COMPILING_BACKENDS)
def compiler(request, tmp_path):
    """The tool on each back end that generates code."""
    return Tool(BACKENDS[request.param], tmp_path)


@pytest.fixture
def plait(tmp_path):
    """The tool as users get it."""
    return Tool(BACKENDS["cpu"], tmp_path)
