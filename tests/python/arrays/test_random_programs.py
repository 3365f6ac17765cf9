import pytest

from tests.python.arrays.oracle import assert_same_values
from tests.python.arrays.random_programs import RandomProgram


def check(seed):
    program = RandomProgram(seed)
    assert_same_values([program.source], program.inputs)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program_agrees_with_numpy(seed):
    check(seed)


@pytest.mark.full
def test_many_more_random_programs_agree_with_numpy():
    for seed in range(60, 1000):
        check(seed)
