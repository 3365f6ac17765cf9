"""ONNX's own tests, under its own runner. As a program, this writes the table of support."""

import re
import unittest
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass

import onnx
import onnx.backend.test
from onnx.backend.test.loader import load_model_tests

import plait
from plait import onnx_backend
from tests.harness import ROOT
from tools.bench.zoo import CACHE

TABLE = ROOT / "docs/onnx-support.md"
# ONNX has dropped the tests that came from PyTorch, so `./dev test` takes them from an old release.
OLD_DATA = CACHE / "onnx_cases/onnx/backend/test/data"
KINDS = ["node", "simple", "pytorch-converted", "pytorch-operator"]
# These expect the very numbers that NumPy draws. test_ops.py checks the distributions.
RANDOM = re.compile(r"test_(bernoulli.*|training_dropout(_default)?(_mask)?)")
# These expect something else than the op defines. test_backend.py checks them against ONNX Runtime.
DISPUTED = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "the test counts elements beyond the padding"
    ),
    "test_dft_inverse": "the test expects 2e-7 where the result is 0",
    "test_dft_inverse_opset19": "the test expects 2e-7 where the result is 0",
} | {
    f"test_logsoftmax_small_log_probability_float{bits}_axis_{axis}_expanded{version}": (
        "the test expects digits that the written-out body rounds away"
    )
    for bits in (16, 32, 64)
    for axis in (0, 1, -1)
    for version in ("", "_ver18")
}


@dataclass(frozen=True)
class Outcome:
    op: str
    verdict: str  # "passes", "refused", "differs" for a known reason, or "wrong"
    detail: str = ""


def cases_of(kind):
    with warnings.catch_warnings(action="ignore"):
        if kind.startswith("pytorch"):
            return load_model_tests(str(OLD_DATA), kind)
        return load_model_tests(kind=kind)


class Runner(onnx.backend.test.BackendTest):
    """Has these cases in place of all."""

    def __init__(self, cases):
        self.backend, self._parent_module, self._test_kwargs = onnx_backend, None, {}
        self._include_patterns = self._exclude_patterns = self._xfail_patterns = set()
        self._test_items = defaultdict(dict)
        for case in cases:
            self._add_model_test(case, "Node" if case.model else "Simple")


def op_of(case, by_name):
    """A case whose function body is written out counts for the op that it stands for."""
    case = by_name.get(re.sub("_expanded.*", "", case.name), case)
    nodes = case.model.graph.node if case.model else []
    return next(
        (node.op_type for node in reversed(nodes) if node.op_type != "Constant"), "Constant"
    )


def judge(test, name, op):
    try:
        test(f"{name}_cpu").debug()
    except plait.Error as error:
        return Outcome(op, "refused", str(error))
    except AssertionError as error:
        reason = "other random numbers" if RANDOM.fullmatch(name) else DISPUTED.get(name)
        return Outcome(op, "differs" if reason else "wrong", reason or str(error))
    except unittest.SkipTest as skip:
        return Outcome(op, "wrong", f"skipped: {skip}")
    return Outcome(op, "passes")


def run(cases):
    """The outcomes by name."""
    test, by_name = Runner(cases).tests, {case.name: case for case in cases}
    return {name: judge(test, name, op_of(case, by_name)) for name, case in by_name.items()}


def reason_for(outcome):
    if "STRING" in outcome.detail:
        return "strings"
    if "signature" in outcome.detail:
        return "a sequence or optional in the signature"
    return (
        "not supported" if "unsupported ops" in outcome.detail else outcome.detail.split(": ")[-1]
    )


def row(name, outcomes):
    reasons = Counter(reason_for(o) for o in outcomes if o.verdict != "passes")
    rest = "; ".join(f"{reason} ({count})" for reason, count in sorted(reasons.items()))
    return f"| {name} | {len(outcomes) - reasons.total()} of {len(outcomes)} | {rest} |"


def table_for(results):
    """`results` has the outcomes of each kind of test."""
    by_op = defaultdict(list)
    for outcome in results["node"].values():
        by_op[outcome.op].append(outcome)
    header = ["| Pass | The rest |", "|---|---|---|"]
    lines = [
        "# Support of ONNX's tests",
        "",
        f"How `plait.onnx_backend` does on the backend tests of ONNX {onnx.__version__}, with",
        "compiled code and the runner's own tolerances. This page is written by",
        "`./dev python -m tests.frontend.onnx_suite`. [onnx.md](onnx.md) has the other ops.",
        "",
        f"| Suite {header[0]}",
        header[1],
        *(row(kind, list(results[kind].values())) for kind in KINDS),
        "",
        f"| Op {header[0]}",
        header[1],
        *(row(op, by_op[op]) for op in sorted(by_op)),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TABLE.write_text(table_for({kind: run(cases_of(kind)) for kind in KINDS}))
