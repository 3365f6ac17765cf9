"""Which of PyTorch's own decompositions rewrite a graph before it is lowered."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions

from plait._torch.nodes import aten, name_of
from plait._torch.table import LOWERINGS
from plait._torch.translate import Supplied, find_supplied

Table = dict[Any, Callable[..., Any]]

# Core ATen ops that PyTorch can write in simpler ones, and common ops that are outside that set.
_MORE = """_batch_norm_no_update _batch_norm_with_update_functional _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d adaptive_max_pool2d adaptive_max_pool3d
    as_strided_copy batch_norm_backward dist fmax fmin grid_sampler_2d ldexp narrow_copy
    native_batch_norm permute_copy tril_indices triu_indices unbind_copy upsample_bicubic2d
    upsample_bilinear2d upsample_nearest1d upsample_nearest2d upsample_nearest3d var
    var_mean view_copy"""


def _without_lowered(table: Table, supplied: Supplied) -> Table:
    return {
        op: function
        for op, function in table.items()
        if name_of(op) not in LOWERINGS and not find_supplied(op, supplied)
    }


def _more() -> Table:
    table: Table = get_decompositions([getattr(aten, name) for name in _MORE.split()])
    return table


def after_autograd(supplied: Supplied) -> Table:
    """For `torch.compile`, which has already written out the ops that have no kernel."""
    return _without_lowered(_core_aten_decompositions_post_autograd() | _more(), supplied)


def for_export(supplied: Supplied) -> Table:
    return _without_lowered(_more() | dict(torch.export.default_decompositions().items()), supplied)
