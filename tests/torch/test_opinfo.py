"""PyTorch's own samples for the Core ATen ops. `--full` runs them all, and with more types."""

import pytest
import torch
from torch._dynamo.exc import BackendCompilerFailed

from plait._torch import decompositions
from plait._torch.table import LOWERINGS
from tests.torch.compiled import assert_like_eager
from tests.torch.opinfo import INFOS, check, core_ops, infos_of, samples_of

REFUSED = {"fft.irfft": "aten::_fft_c2r", "fft.rfft": "aten::_fft_r2c"}
# Dynamo cannot trace these OpInfos, or their results are arbitrary. The last test has most.
UNCOMPARABLE = {"empty", "empty_strided", "item", "randn", "resize_"}
NAMES = sorted({name for op in core_ops() for name in infos_of(op)} - {*REFUSED, *UNCOMPARABLE})
WITH_BACKWARD_OPS = {name for op in core_ops() if "_backward" in op.name() for name in infos_of(op)}
WITH_BACKWARD_OPS.add("nn.functional.pad.replicate")
OTHER_TYPES = [torch.bool, torch.uint8, torch.int64, torch.bfloat16]
# Eager rounds each step or partial sum of these to the narrow type, and so is no oracle for them.
ROUGH = {"grid_sampler": torch.bfloat16, "conv_transpose": torch.bfloat16, "bilinear": torch.uint8}
ALL = 10_000


def test_each_core_op_is_lowered_or_decomposed_unless_it_is_complex():
    decomposed = {op.name() for op in decompositions.for_export({})}
    functional = [op.name() for op in core_ops() if not op._schema.is_mutable]
    left = {name for name in functional if name not in {*LOWERINGS, *decomposed}}
    assert {name for name in left if not name.startswith("aten::sym_")} == set(REFUSED.values())


@pytest.mark.parametrize("name", NAMES)
def test_a_few_samples_match(name):
    info, backward = INFOS[name], name in WITH_BACKWARD_OPS
    dtype = torch.float32 if torch.float32 in info.supported_dtypes("cpu") else torch.int32
    check(info, samples_of(info, dtype, 2, backward), dtype)


@pytest.mark.full
@pytest.mark.parametrize("name", NAMES)
def test_all_samples_match(name):
    info = INFOS[name]
    if torch.float32 in info.supported_dtypes("cpu"):
        check(info, samples_of(info, torch.float32, ALL), torch.float32)
    types = set(OTHER_TYPES) - {dtype for part, dtype in ROUGH.items() if part in name}
    if name == "topk":  # Those types have ties, whose order it leaves open.
        return
    for dtype in info.supported_dtypes("cpu").intersection(types):
        check(info, samples_of(info, dtype, 4), dtype)


@pytest.mark.parametrize("name", REFUSED)
def test_the_others_are_refused_by_name(name):
    with pytest.raises(BackendCompilerFailed, match=REFUSED[name]):
        check(INFOS[name], samples_of(INFOS[name], torch.float32, 1), torch.float32)


def test_the_core_ops_without_comparable_samples_match():
    def mix(x, count):
        empty = torch.empty(2, 3).fill_(1), torch.empty_strided([2, 3], [1, 2]).fill_(2)
        sizes = x.numel(), x.size(1), x.t().stride(1), x[1:].storage_offset(), x.t().is_contiguous()
        return empty, sizes, x * count.item(), torch.empty(3, 4).copy_(x[0])

    assert_like_eager(mix, torch.randn(3, 4), torch.tensor(5), dynamic=True)
