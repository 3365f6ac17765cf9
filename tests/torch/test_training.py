"""Training through AOTAutograd."""

import copy

import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import distributed, nn
from torch.utils.checkpoint import checkpoint

from tests.torch.compiled import assert_near, compiled


class Transformer(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.words, self.places = nn.Embedding(50, 32), nn.Parameter(torch.randn(16, 32))
        layer = nn.TransformerEncoderLayer(32, 4, 64, dropout, "gelu", batch_first=True)
        self.layers, self.head = nn.TransformerEncoder(layer, 2), nn.Linear(32, 50)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(16))

    def forward(self, tokens):
        hidden = self.layers(self.words(tokens) + self.places, self.mask, is_causal=True)
        return self.head(hidden).flatten(0, 1)


def counting_batches():
    tokens = (torch.randint(50, (50, 8, 1)) + torch.arange(17)) % 50
    return [(x[:, :-1], x[:, 1:].flatten()) for x in tokens]


def image_batches(size):
    labels, patterns = torch.randint(10, (50, 16)), torch.randn(10, 3, 1, 1)
    return [(patterns[y] + torch.randn(16, 3, size, size), y) for y in labels]


def losses(model, batches, optimizer, wrap=lambda f: f, autocast=False):
    loss_of, step, curve = (
        wrap(lambda x, y: F.cross_entropy(model(x), y)),
        optimizer(model.parameters()),
        [],
    )
    for x, y in batches:
        step.zero_grad()
        with torch.autocast("cpu", enabled=autocast):
            loss = loss_of(x, y)
        loss.backward()
        step.step()
        curve.append(loss.item())
    return torch.tensor(curve)


def assert_same_curve(model, batches, optimizer, tolerance, **how):
    twin = copy.deepcopy(model)
    ours, theirs = (
        losses(model, batches, optimizer, compiled, **how),
        losses(twin, batches, optimizer, **how),
    )
    assert theirs[-5:].mean() < 0.5 * theirs[0]
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * theirs[0].item())


def adam(parameters):
    return torch.optim.Adam(parameters, 3e-3)


def test_a_transformer_follows_eagers_loss_curve():
    assert_same_curve(Transformer(), counting_batches(), adam, 1e-4)


def test_it_does_so_under_autocast():
    assert_same_curve(Transformer(), counting_batches(), adam, 1e-2, autocast=True)


def test_it_does_so_with_dropout_up_to_the_noise():
    assert_same_curve(Transformer(0.1), counting_batches(), adam, 0.05)


@pytest.mark.full
def test_resnet18_follows_eagers_loss_curve():
    """With residual branches that start at full strength, rounding alone soon parts two runs."""
    model = torchvision.models.resnet18(num_classes=10, zero_init_residual=True)
    assert_same_curve(model, image_batches(40), lambda p: torch.optim.SGD(p, 2e-2), 0.02)


def assert_same_gradients(model, x, call=None, tolerance=1e-4):
    twin = copy.deepcopy(model)
    for each, run in (model, call or compiled(model)), (twin, twin):
        each.zero_grad()
        run(x).square().sum().backward()
    assert_near(
        [p.grad for p in model.parameters()], [p.grad for p in twin.parameters()], tolerance
    )
    torch.testing.assert_close(list(model.buffers()), list(twin.buffers()))


def convolutions():
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
        *(
            nn.MaxPool2d(3, 2, 1),
            nn.Conv2d(16, 16, 3, 2, groups=16, bias=False),
            nn.GroupNorm(4, 16),
        ),
        *(nn.SiLU(), nn.ConvTranspose2d(16, 8, 2, 2), nn.Upsample(scale_factor=2, mode="bilinear")),
        *(nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(72, 4)),
    )


def test_convolutions_have_eagers_gradients_and_statistics_at_each_batch_size():
    model = convolutions()
    run = compiled(model)
    for batch in 2, 5, 6:
        assert_same_gradients(model, torch.randn(batch, 3, 18, 18), run)


def test_saved_tensors_may_come_back_in_another_layout():
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x.contiguous(), lambda x: x):
        assert_same_gradients(convolutions(), torch.randn(2, 3, 18, 18))


def test_gradients_pass_through_an_op_that_runs_in_pytorch():
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Softplus(), nn.Conv2d(4, 4, 3))
    model[1].register_forward_hook(lambda module, inputs, y: y.lgamma())
    with pytest.warns(UserWarning, match="gamma"):
        assert_same_gradients(model, torch.randn(2, 3, 8, 8), compiled(model, fallback=True))


def test_a_checkpointed_block_is_computed_again():
    model = convolutions()[3:]
    run = compiled(lambda x: checkpoint(model, x, use_reentrant=False))
    assert_same_gradients(model, torch.randn(2, 16, 18, 18), run)


def test_a_query_that_sees_no_key_has_finite_gradients():
    def attend(q, k, v):
        mask = torch.ones(5, 7, dtype=torch.bool).tril(-1)
        return F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)

    operands = [torch.randn(2, *n, 8, requires_grad=True) for n in [(4, 5), (2, 7), (2, 7)]]
    ours, theirs = (
        torch.autograd.grad(f(*operands).exp().sum(), operands) for f in (compiled(attend), attend)
    )
    assert_near(ours, theirs)


def test_a_gradient_may_come_as_a_negated_view():
    x = torch.ones(4, requires_grad=True)
    compiled(lambda x: x * 2)(x).backward(torch._neg_view(torch.ones(4)))
    assert x.grad.tolist() == [-2] * 4


def test_a_second_derivative_is_refused():
    x = torch.randn(3, requires_grad=True)
    with pytest.raises(RuntimeError, match=r"double backward|create_graph"):
        (slope,) = torch.autograd.grad(compiled(lambda x: x.sin().sum())(x), x, create_graph=True)
        slope.sum().backward()


def test_an_optimizers_step_can_be_compiled():
    model = nn.Linear(4, 4)
    twin, x = copy.deepcopy(model), torch.randn(3, 4)
    for each, wrap in (
        (model, torch.compile(backend="plait", options={"fallback": False})),
        (twin, lambda f: f),
    ):
        optimizer = torch.optim.AdamW(each.parameters())
        step = wrap(optimizer.step)
        for _ in range(2):
            each(x).square().sum().backward()
            step()
    assert_near(list(model.parameters()), list(twin.parameters()), 1e-6)


def train_as_rank(rank, store):
    distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    distributed._DEFAULT_FIRST_BUCKET_BYTES = 1024  # So that Dynamo cuts this small model up.
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, batches = Transformer(), counting_batches()[rank:8:2]
    twin = copy.deepcopy(model)
    ours, theirs = (
        nn.parallel.DistributedDataParallel(x, bucket_cap_mb=0.02) for x in (model, twin)
    )
    for each in torch.compile(ours, backend="plait", options={"fallback": False}), theirs:
        losses(each, batches, lambda p: torch.optim.SGD(p, 0.1))
    assert_near(list(model.parameters()), list(twin.parameters()))
    distributed.destroy_process_group()


def test_two_ranks_train_as_they_do_eagerly(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_as_rank, (tmp_path / "store",), nprocs=2)


def test_a_gradient_may_come_as_lazy_zeros():
    x = torch.randn(4, requires_grad=True)
    compiled(lambda x: x.sin())(x).sgn().sum().backward()
    assert x.grad.tolist() == [0] * 4
