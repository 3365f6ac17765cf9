import numpy as np
import pytest

from tests.harness import assert_close
from tests.models import cases, lowering_cases, rewrite_cases

MAKERS = rewrite_cases.suite.makers | lowering_cases.suite.makers


def tolerances_for(expected):
    half = any(array.dtype == np.float16 for array in expected.values())
    return (1e-2, 1e-2) if half else (1e-3, 1e-4)


@pytest.mark.parametrize("name", MAKERS)
def test_case_gives_the_agreed_outputs(tool, name):
    model, inputs, expected = cases.build(MAKERS[name])
    assert_close(tool.run(model, inputs), expected, *tolerances_for(expected))
