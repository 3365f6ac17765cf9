"""Runs the samples of PyTorch's OpInfo database under `torch.compile`."""

import functools

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

from tests.torch.compiled import compiled

INFOS = {info.full_name: info for info in op_db}
SAMPLES_IN_A_GRAPH = 12

# The OpInfos of the Core ATen ops that have other names. A backward op has its forward's.
OTHER_NAMES = {
    "_adaptive_avg_pool2d": "nn.functional.adaptive_avg_pool2d",
    "_adaptive_avg_pool3d": "nn.functional.adaptive_avg_pool3d",
    "_cdist_forward": "cdist",
    "_embedding_bag": "nn.functional.embedding_bag",
    "_fft_c2r": "fft.irfft",
    "_fft_r2c": "fft.rfft",
    "_local_scalar_dense": "item",
    "_log_softmax": "log_softmax",
    "_native_batch_norm_legit_no_training": "nn.functional.batch_norm",
    "_pdist_forward": "nn.functional.pdist",
    "_softmax": "softmax",
    "_to_copy": "to float int byte bool half",
    "alias": "alias_copy",
    "col2im": "nn.functional.unfold",
    "convolution": " ".join(
        f"nn.functional.conv{t}{n}d" for t in ("", "_transpose") for n in "123"
    ),
    "copy": "copy_",
    "embedding_dense": "nn.functional.embedding",
    "index": "__getitem__",
    "max": "max.reduction_with_dim",
    "max_pool2d_with_indices": "nn.functional.max_pool2d",
    "max_pool3d_with_indices": "nn.functional.max_pool3d",
    "min": "min.reduction_with_dim",
    "native_group_norm": "nn.functional.group_norm",
    "upsample_bilinear2d": "nn.functional.upsample_bilinear nn.functional.interpolate.bilinear",
    "upsample_nearest2d": "nn.functional.upsample_nearest nn.functional.interpolate.nearest",
    **{f"reflection_pad{n}d": "nn.functional.pad.reflect" for n in "123"},
    **{f"replication_pad{n}d": "nn.functional.pad.replicate" for n in "23"},
}


def core_ops():
    ops = map(torch._library.utils.lookup_op, torch._C._dispatch_get_all_op_names())
    return [op for op in ops if op.namespace == "aten" and torch.Tag.core in op.tags]


def infos_of(op):
    name = op.overloadpacket.__name__.removesuffix("_backward")
    if name in OTHER_NAMES:
        return [x for x in OTHER_NAMES[name].split() if x in INFOS]
    return [x for x, info in INFOS.items() if info.name in (name, f"nn.functional.{name}")]


def samples_of(info, dtype, count, with_gradients=False):
    """At most `count`, evenly spread."""
    torch.manual_seed(0)
    every = list(info.sample_inputs("cpu", dtype, requires_grad=with_gradients))
    chosen = every[:: -max(len(every) // count, 1)][:count]
    return [((x.input, *x.args), x.kwargs) for x in chosen]


def _floats_in(tree):
    leaves = pytree.tree_leaves(tree)
    return [x for x in leaves if isinstance(x, torch.Tensor) and x.requires_grad]


def _with_gradients(results, samples):
    outputs, inputs = _floats_in(results), _floats_in(samples)
    if not outputs:
        return results, []
    cotangents = [torch.linspace(-1, 2, x.numel(), dtype=x.dtype).view(x.shape) for x in outputs]
    gradients = torch.autograd.grad(outputs, inputs, cotangents, materialize_grads=True)
    return results, gradients


def _tolerances(dtype):
    if dtype in (torch.float16, torch.bfloat16):
        return dict.fromkeys(("rtol", "atol"), 4 * torch.finfo(dtype).eps)
    return {"rtol": 1e-4, "atol": 1e-4} if dtype == torch.float32 else {}


def _copy(samples):
    """Some ops update their operands, and some samples share them."""

    @functools.cache
    def clone(x):
        is_plain = x.is_contiguous() and x._base is None
        return x.detach().clone().requires_grad_(x.requires_grad) if is_plain else x

    return pytree.tree_map_only(torch.Tensor, clone, samples)


def check(info, samples, dtype, **options):
    def run(samples):
        return [info.op(*args, **kwargs) for args, kwargs in samples]

    for start in range(0, len(samples), SAMPLES_IN_A_GRAPH):
        theirs = samples[start : start + SAMPLES_IN_A_GRAPH]
        ours = _copy(theirs)
        torch.compiler.reset()
        got = _with_gradients(compiled(run, False, **options)(ours), ours)
        wanted = _with_gradients(run(theirs), theirs)
        torch.testing.assert_close(got, wanted, equal_nan=True, **_tolerances(dtype))
