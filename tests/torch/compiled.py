"""Compares compiled PyTorch code with eager."""

import copy

import torch
from torch.utils import _pytree as pytree

import plait


def compiled(function, dynamic=None, **options):
    """One graph, with no op left to PyTorch."""
    options = {"fallback": False} | options
    return torch.compile(
        function, backend="plait", fullgraph=True, dynamic=dynamic, options=options
    )


def assert_like_eager(function, *args, dynamic=None, **options):
    """The results, their strides, and what happens to the arguments."""
    theirs = copy.deepcopy(args)
    got = compiled(function, dynamic, **options)(*args)
    torch.testing.assert_close(got, function(*theirs), check_stride=True, equal_nan=True)
    torch.testing.assert_close(args, theirs, equal_nan=True)
    return got


def assert_near(got, wanted, tolerance=1e-4):
    """By the relative L2 error of each tensor."""
    got, wanted = ([x for x in pytree.tree_leaves(y) if x is not None] for y in (got, wanted))
    for ours, theirs in zip(got, wanted, strict=True):
        ours, theirs = torch.as_tensor(ours).detach(), theirs.detach()
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert (ours.double() - theirs.double()).norm() <= tolerance * theirs.double().norm()


def exported(module, *args, ops=None, **how):
    return plait.compile(torch.export.export(module, args, **how), custom_ops=ops)


class Lambda(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function
