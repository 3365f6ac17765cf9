"""Branches, loops, assertions, and numbers that are read out of tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch.fx import GraphModule

from plait import _core
from plait._core import Value, ops
from plait._torch.nodes import example_of
from plait._torch.table import Call, lowers
from plait._torch.tensors import Unsupported, is_float

Values = Sequence[Value]


@lowers("_local_scalar_dense")
def _item(op: Call, x: Value) -> Value:
    wide = np.float64 if is_float(x.dtype) else np.int64
    return x.reshape([]).astype(x.dtype if x.dtype == np.bool_ else wide)


@lowers("_assert_scalar")
def _assert_number(op: Call, _condition: object, message: str) -> None:
    op.translator.symbols.require(example_of(op.node.args[0]), message)


@lowers("_assert_async _assert_async.msg")
def _assert_tensor(op: Call, x: Value, message: str = "an assertion has failed") -> None:
    op.graph.require(ops.size_from(x.reshape([]).astype(np.bool_).astype(np.int64)) - 1, message)


@lowers("_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size")
def _settled_by_tracing(op: Call, *args: object, **kwargs: object) -> None:
    pass


def _body(op: Call, body: GraphModule, *arguments: Sequence[Any]) -> list[Value]:
    return op.translator.call_body(body, [x for group in arguments for x in group])


@lowers("higher_order::cond")
def _cond(
    op: Call, condition: Any, on_true: GraphModule, on_false: GraphModule, operands: Values
) -> list[Value]:
    return _core.cond(
        op.cast(condition, np.bool_),
        lambda: _body(op, on_true, operands),
        lambda: _body(op, on_false, operands),
    )


@lowers("higher_order::while_loop")
def _while_loop(
    op: Call, test: GraphModule, body: GraphModule, carried: Values, others: Values
) -> list[Value]:
    if not all(isinstance(x, Value) for x in carried):
        raise Unsupported("a carried number")
    return _core.while_loop(
        lambda now: _body(op, test, now, others)[0],
        lambda now: _body(op, body, now, others),
        carried,
    )


@lowers("higher_order::scan")
def _scan(
    op: Call, body: GraphModule, carried: Values, sequences: Values, others: Values
) -> list[Value]:
    def step(now: Values, items: Values) -> tuple[Values, Values]:
        results = _body(op, body, now, items, others)
        return results[: len(now)], results[len(now) :]

    last, stacked = _core.scan(step, carried, sequences, None, False)
    return last + stacked


@lowers("higher_order::map_impl")
def _map(op: Call, body: GraphModule, sequences: Values, others: Values) -> list[Value]:
    return _scan(op, body, [], sequences, others)
