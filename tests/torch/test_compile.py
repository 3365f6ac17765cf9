"""`torch.compile(..., backend="plait")` behaves as eager PyTorch does."""

import configparser
import subprocess
import sys
import tomllib
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch._inductor.config
from torch import nn
from torch._dynamo.exc import BackendCompilerFailed

import plait
import plait.numpy as pnp
from tests.harness import ROOT
from tests.torch.compiled import assert_like_eager, assert_near, compiled


def test_the_checkout_has_the_wheels_entry_point():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    checkout = configparser.ConfigParser()
    checkout.read(ROOT / "python/plait_checkout.dist-info/entry_points.txt")
    assert {group: dict(checkout[group]) for group in checkout.sections()} == declared


def test_importing_plait_does_not_import_pytorch():
    code = "import plait, sys; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT / "python")


def test_promotion_is_pytorchs():
    def mix(i32, u8, half, scalar64, flag):
        return [
            *(i32 / 2, i32 * 0.5, i32 + half, i32 * scalar64, half * scalar64, u8 - 3, u8 + i32),
            *(flag + flag, flag * 2, flag.sum(), u8.cumsum(0), i32.sqrt(), 2 ** i32.abs()),
            *(u8 == -1, i32 < 0.5, half == 0.1, half * 1e-6 * 1e5, torch.where(flag, i32, 0.5)),
            *(i32 // -2, i32 % -2, i32.fmod(-2), i32.div(2, rounding_mode="trunc")),
            *((half * 30).to(torch.uint8), torch.cat([u8, half]), i32 + 2**40),
        ]

    i32, u8 = torch.tensor([-3, 0, 7]).int(), torch.tensor([255, 0, 2]).byte()
    half, scalar = torch.tensor([0.1, -2.5, 3]).half(), torch.tensor(0.3).double()
    assert_like_eager(mix, i32, u8, half, scalar, torch.tensor([True, False, True]))


def test_nans_go_where_pytorch_puts_them():
    def mix(x):
        orders = x.sort(descending=True, stable=True), x.sort(stable=True), x.topk(3).values
        extremes = x.max(0), x.min(0), x.argmax(), x.amax(), x.maximum(x.flip(0))
        return orders, extremes, x.relu(), x.sign(), x.clamp(0, 1), x**0.5, x.nan_to_num()

    assert_like_eager(mix, torch.tensor([1, torch.nan, -torch.inf, 1, torch.nan, -0.0, torch.inf]))


LAYOUTS = {
    "transposed": lambda x: x.transpose(1, 3),
    "channels_last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "offset": lambda x: x[1:],
    "gaps": lambda x: x[:, 1:3, ::2, 1:],
    "expanded": lambda x: x[:, :1].expand(-1, 7, -1, -1),
    "overlapping": lambda x: x[0].unfold(2, 3, 1),
    "odd_strides": lambda x: x.as_strided([2, 3, 2, 2], [7, 11, 2, 5], 3),
    "empty": lambda x: x[:, :0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_in_place(layout, monkeypatch):
    x, launched = LAYOUTS[layout](torch.randn(3, 4, 5, 6)), []

    class Recorder:
        def __init__(self, runner, kind, orders, *rest, real=plait._core.Launcher):
            self.orders, self.real = orders, real(runner, kind, orders, *rest)

        def run(self, tensors, *rest):
            launched.extend(map(torch.permute, tensors, self.orders))
            return self.real.run(tensors, *rest)

    monkeypatch.setattr(plait._core, "Launcher", Recorder)
    assert_near(compiled(lambda x: (x.sin(), x.sum(1)))(x), (x.sin(), x.sum(1)), 1e-6)
    assert [(y.data_ptr(), y.is_contiguous()) for y in launched] == [(x.data_ptr(), True)]


@pytest.mark.parametrize("layout", ["transposed", "gaps", "expanded"])
def test_layouts_may_have_symbolic_strides(layout):
    run = compiled(lambda x: x.cos().sum(0), dynamic=True)
    for shape in (3, 4, 9, 6), (2, 5, 11, 8):
        x = LAYOUTS[layout](torch.randn(shape))
        torch.testing.assert_close(run(x), x.cos().sum(0))


def test_results_have_eagers_strides():
    def mix(x, image):
        return x.t() * 2, (x + 1)[:, ::2], x.t().clone(), image.relu(), (x * 3)[0].expand(2, -1)

    image = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    assert_like_eager(mix, torch.randn(3, 4), image)


def test_results_share_memory_as_eagers_do():
    def mix(x):
        y = x * 2
        return x[1:].t(), y, y[0], x.clone(), y.clone()

    x = torch.randn(3, 4)
    storages = [y.untyped_storage().data_ptr() for y in (x, *compiled(mix)(x))]
    assert [storages.index(address) for address in storages] == [0, 0, 2, 2, 4, 5]


def test_a_result_can_be_resized():
    assert compiled(torch.sin)(torch.randn(1 << 16)).resize_(1 << 17).shape == (1 << 17,)


def update_slices(x, y):
    x[1:, 0] += y[0, 1:3]
    x[0] = y[2]
    return x.t(), x.sum()


def swap(x, y):
    old = x.clone()
    x.copy_(y)
    y.copy_(old)


@pytest.mark.parametrize("update", [update_slices, swap, lambda x, y: x.mul_(y)])
@pytest.mark.parametrize("layout", [torch.clone, lambda x: x.t().contiguous().t()])
def test_inputs_are_updated_in_place(update, layout):
    assert_like_eager(update, layout(torch.randn(3, 4)), torch.randn(3, 4))


def test_a_view_of_an_updated_input_is_no_copy():
    x = torch.zeros(4, 4)[1:]
    assert compiled(lambda x: x.add_(1)[1:])(x).data_ptr() == x[1:].data_ptr()


@pytest.mark.parametrize("views", [lambda x: (x[1:], x[:-1]), lambda x: (x[::2], x[1::2])])
def test_an_updated_input_may_share_memory_with_another(views):
    def update(a, b):
        a.add_(1)
        return a * b

    ours, theirs = torch.arange(8.0), torch.arange(8.0)
    torch.testing.assert_close(
        (compiled(update)(*views(ours)), ours), (update(*views(theirs)), theirs)
    )


@torch.no_grad()
def test_a_write_that_bumps_no_version_is_seen():
    model, x = (
        nn.Sequential(nn.Conv2d(8, 8, 3), nn.Flatten(), nn.Linear(288, 8)),
        torch.randn(1, 8, 8, 8),
    )
    run = compiled(model)
    run(x)
    model[0].weight.data.mul_(2)
    model[2].weight.detach().numpy()[:] = 0.5
    assert_near(run(x), model(x))


@pytest.mark.parametrize("dynamo_keeps_weights", [False, True])
@torch.no_grad()
def test_frozen_weights_and_buffers_are_constants(dynamo_keeps_weights):
    model, x = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8)).eval(), torch.randn(4, 8)
    run, before = compiled(model, freeze=True), model(x)
    with torch._inductor.config.patch(freezing=dynamo_keeps_weights):
        run(x)
        model[0].weight.data.zero_()
        model[1].running_mean.data.fill_(5)
        assert_near(run(x), before)


@torch.no_grad()
def test_freezing_follows_other_modules_and_counted_writes():
    run, x = compiled(lambda model, x: model(x), freeze=True), torch.randn(4, 8)
    first, second = nn.Linear(8, 8), nn.Linear(8, 8)
    assert_near([run(first, x), run(second, x)], [first(x), second(x)])
    first.load_state_dict(nn.Linear(8, 8).state_dict())
    second.weight.data = torch.randn(8, 8)
    assert_near([run(first, x), run(second, x)], [first(x), second(x)])


@torch.no_grad()
def test_weights_that_keep_changing_are_thawed():
    model, x = nn.Linear(2, 2), torch.randn(1, 2)
    run = compiled(model, freeze=True)
    with pytest.warns(UserWarning, match="thawed"):
        for _ in range(10):
            model.bias.add_(1)
            assert_near(run(x), model(x))


def test_one_program_serves_all_sizes_and_numbers():
    def mix(x, y, n, factor):
        joined = torch.cat([x, y[1:]]).flatten()[::2] * factor + n
        return joined / x.shape[0] ** 0.5, torch.arange(x.shape[0] * 2).roll(n), x.shape[0] + n

    run, cases = compiled(mix, dynamic=True), [(5, 3, 7, 0.5), (9, 6, 4, 1.5), (4, 8, -3, -2.0)]
    for number, (rows, columns, n, factor) in enumerate(cases):
        args = torch.randn(rows, columns), torch.randn(rows + 20, columns), n, factor
        with torch.compiler.set_stance("fail_on_recompile" if number == 1 else "default"):
            torch.testing.assert_close(run(*args), mix(*args))


def test_sizes_may_depend_on_data():
    def mix(x, count):
        n = count.item()
        torch._check(n >= 0)
        picked = x[x > 0]
        return picked * 2, picked.sum(), x.nonzero(), torch.ones(n) * n, x.masked_select(x < 0)

    for x in torch.randn(3, 4), torch.zeros(3, 4):
        torch.testing.assert_close(compiled(mix)(x, torch.tensor(3)), mix(x, torch.tensor(3)))


def test_branches_and_loops_are_compiled():
    def mix(x):
        y = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x * 2, [x])
        return torch.while_loop(lambda y: y.abs().sum() < 99, lambda y: (y * 2,), [y])

    with torch.no_grad():
        for x in torch.ones(3), -torch.ones(3):
            assert_near(compiled(mix)(x), mix(x))


@pytest.mark.parametrize(
    ("function", "number", "message"),
    [
        (lambda x, i: x[i], 4, "index 4 is out of range"),
        (lambda x, i: x.index_select(0, i), -1, "an index is negative"),
        (lambda x, i: x.long() // i, 0, "divided by zero"),
        (lambda x, i: (torch._assert_async(i > 0, "too small"), x + 1)[1], 0, "too small"),
    ],
)
def test_what_fails_in_eager_fails(function, number, message):
    with pytest.raises(plait.Error, match=message):
        compiled(function)(torch.ones(4), torch.tensor([number]))


def with_lacking_ops(x):
    y = torch.lgamma(x.exp().t()) + torch.lgamma(x).t()
    return torch.view_as_real(torch.fft.rfft(y * 2))[1:].sin(), y


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_lacking_op_runs_in_pytorch_and_is_named_once(dynamic):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_like_eager(with_lacking_ops, torch.rand(3, 4), dynamic=dynamic, fallback=True)
    (warning,) = [str(x.message) for x in caught if "lgamma" in str(x.message)]
    assert f"{__file__}:{with_lacking_ops.__code__.co_firstlineno + 1}" in warning


def test_a_use_that_plait_lacks_runs_in_pytorch_too():
    rows, x = torch.rand(3, 5).sort().values, torch.rand(3, 2)
    with pytest.warns(UserWarning, match="searchsorted.*only a vector"):
        assert_like_eager(lambda a, b: torch.searchsorted(a + 1, b + 1) * 2, rows, x, fallback=True)


def test_falling_back_can_be_refused():
    with pytest.raises(BackendCompilerFailed, match="aten::lgamma at"):
        compiled(with_lacking_ops)(torch.rand(3, 4))


def test_a_supplied_op_is_compiled():
    supplied = {torch.ops.aten.lgamma: lambda x: pnp.log(x * x)}
    assert_near(
        compiled(torch.lgamma, custom_ops=supplied)(torch.ones(2) * 3), torch.ones(2).mul(9).log()
    )


def test_an_unknown_option_is_refused():
    with pytest.raises(BackendCompilerFailed, match="no option 'frozen'"):
        compiled(torch.sin, frozen=True)(torch.ones(2))


def test_threads_may_share_a_compiled_function():
    run, inputs = compiled(lambda x: (x @ x).relu()), [torch.randn(128, 128) for _ in range(32)]
    wanted = list(map(run, inputs))
    with ThreadPoolExecutor(4) as pool:
        assert all(map(torch.equal, pool.map(run, inputs), wanted))


def test_the_number_of_threads_may_change_between_calls():
    run, x, threads = compiled(lambda x: x @ x), torch.randn(256, 256), torch.get_num_threads()
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            assert_near(run(x), x @ x)
    finally:
        torch.set_num_threads(threads)


def test_a_long_chain_of_views_needs_no_recursion():
    def peel(x):
        y = x * 2
        for _ in range(400):
            y = y[1:]
        return y + 1, y

    assert_like_eager(peel, torch.randn(403))


def test_a_segment_may_have_nothing_but_an_assertion():
    def checked(x):
        torch._assert_async(x.sum() > 0, "too small")
        return torch.lgamma(x)

    run = compiled(checked, fallback=True)
    with pytest.warns(UserWarning, match="lgamma"):
        assert_near(run(torch.ones(2) * 3), checked(torch.ones(2) * 3))
    with pytest.raises(plait.Error, match="too small"):
        run(-torch.ones(2))


def test_freezing_follows_a_fused_optimizer():
    model, x = nn.Linear(3, 3), torch.randn(8, 3)
    run = torch.no_grad()(compiled(lambda x: model(x), freeze=True))
    run(x)
    model(x).sum().backward()
    torch.optim.AdamW(model.parameters(), lr=0.1, fused=True).step()
    assert_near(run(x), model(x))


@torch.inference_mode()
def test_weights_without_versions_are_not_frozen():
    model, x = nn.Linear(3, 3), torch.randn(8, 3)
    run = compiled(model, freeze=True)
    run(x)
    model.load_state_dict(nn.Linear(3, 3).state_dict())
    assert_near(run(x), model(x))


def test_bounds_beyond_an_integer_type_do_not_wrap():
    x = torch.tensor([0, 44, 255], dtype=torch.uint8)
    assert compiled(lambda x: x.clamp(-10, 256))(x).tolist() == [0, 44, 255]


def test_nan_is_not_the_smallest():
    assert_like_eager(lambda x: x.topk(1, largest=False).values, torch.tensor([1, torch.nan, 0]))
