"""The options of `torch.compile(..., backend="plait")`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import torch

from plait._core import Error
from plait._options import CodeOptions, Compiler
from plait._torch.nodes import name_of
from plait._torch.translate import Supplied


def by_name(functions: Mapping[Any, Callable[..., Any]] | None) -> Supplied:
    """The keys are ops, with or without an overload, or names such as "aten::lgamma"."""

    def name(op: Any) -> str:
        if isinstance(op, str):
            return op if "." in op else f"{op}.*"
        if isinstance(op, torch._ops.OpOverloadPacket):
            return f"{op._qualified_op_name}.*"
        if isinstance(op := getattr(op, "_opoverload", op), torch._ops.OpOverload):
            return name_of(op)
        raise Error(f"`custom_ops` takes ops such as torch.ops.aten.lgamma, not {op!r}")

    return {name(op): function for op, function in (functions or {}).items()}


@dataclass(frozen=True)
class Settings:
    freeze: bool
    fallback: bool
    supplied: Supplied
    code: dict[str, Any]

    @classmethod
    def of(cls, options: Mapping[str, Any] | None) -> Self:
        code = dict(options or {})
        known = ["freeze", "freezing", "fallback", "custom_ops", *CodeOptions.__annotations__]
        if unknown := [name for name in code if name not in known]:
            raise Error(f"Plait has no option '{unknown[0]}'; it has {known}")
        freeze = code.pop("freeze", code.pop("freezing", False))  # The latter is Inductor's word.
        return cls(freeze, code.pop("fallback", True), by_name(code.pop("custom_ops", None)), code)

    def compiler(self, device: str) -> Compiler:
        options: dict[str, Any] = {"target": device, **self.code}
        return Compiler(**options)
