"""What the package ships: stubs, docstrings and an example."""

import inspect

import pytest

import plait
from examples import train_digits
from tools import stubs


def test_the_stubs_match_the_extension():
    for path, text in stubs.generate().items():
        assert path.read_text() == text, "run ./dev stubs"


@pytest.mark.parametrize("name", plait.__all__)
def test_a_public_name_has_a_docstring(name):
    assert inspect.getdoc(getattr(plait, name))


def test_the_example_learns_digits():
    assert train_digits.train() > 0.97
