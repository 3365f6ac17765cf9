"""The lowerings of ATen ops, by family. Importing this fills the table."""

from plait._torch.lowerings import (
    attention,
    control,
    creation,
    indexing,
    movement,
    norms,
    pointwise,
    products,
    random,
    reductions,
    strided,
    windows,
)

__all__ = [
    "attention",
    "control",
    "creation",
    "indexing",
    "movement",
    "norms",
    "pointwise",
    "products",
    "random",
    "reductions",
    "strided",
    "windows",
]
