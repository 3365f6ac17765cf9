"""Random ops follow PyTorch's distributions and its seed."""

import pytest
import torch
from scipy import stats

from tests.torch.compiled import Lambda, compiled, exported

COUNT = 1 << 16
SIGNIFICANCE = 1e-4

DRAWS = {
    "rand": (torch.rand_like, stats.uniform()),
    "rand_f64": (lambda x: torch.rand(COUNT, dtype=torch.float64), stats.uniform()),
    "randn": (lambda x: torch.randn(COUNT), stats.norm()),
    "normal": (lambda x: torch.normal(x + 2, 3), stats.norm(2, 3)),
    "uniform": (lambda x: x.clone().uniform_(-1, 3), stats.uniform(-1, 4)),
    "exponential": (lambda x: x.clone().exponential_(4), stats.expon(scale=0.25)),
    "randint": (lambda x: torch.randint(-(2**40), 2**40, [COUNT]), stats.uniform(-(2**40), 2**41)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_has_its_distribution(name):
    draw, distribution = DRAWS[name]
    assert stats.kstest(compiled(draw)(torch.zeros(COUNT)), distribution.cdf).pvalue > SIGNIFICANCE


def test_draws_are_independent_of_their_neighbors_and_of_other_draws_and_calls():
    run = compiled(lambda: (torch.rand(COUNT), torch.rand(COUNT)))
    (a, b), (c, _) = run(), run()
    for other in b, c, a.roll(1), a.roll(256):
        cells = (a * 16).long() * 16 + (other * 16).long()
        assert stats.chisquare(cells.bincount()).pvalue > SIGNIFICANCE


def test_a_permutation_has_each_number_once_in_a_new_order():
    order = compiled(lambda: torch.randperm(99))().tolist()
    assert order != sorted(order) == list(range(99))


def test_the_seed_decides_the_draws():
    run = compiled(lambda: torch.randn(8))

    def draw(seed):
        torch.manual_seed(seed)
        return run().tolist()

    assert draw(1) == draw(1) != draw(2)


def test_dropout_scales_what_it_keeps_and_goes_back_through_the_same_mask():
    x = torch.ones(COUNT, requires_grad=True)
    y = compiled(lambda x: torch.dropout(x, 0.75, True))(x)
    y.sum().backward()
    assert y.unique().tolist() == [0, 4] and torch.equal(x.grad, y)
    assert stats.binomtest(int(y.count_nonzero()), COUNT, 0.25).pvalue > SIGNIFICANCE


def test_an_exported_model_draws_anew_unless_it_is_given_a_key():
    x = torch.zeros(8)
    model = exported(Lambda(lambda x: torch.rand_like(x)), x)
    assert model(x)[0].tolist() != model(x)[0].tolist()
    assert model(x, random_key=3)[0].tolist() == model(x, random_key=3)[0].tolist()
