"""Random NumPy programs, as source text.

A rounding error could tip a comparison or a floor, so a float is used again only if it is a small
multiple of 1/8, on which every step is exact. Other floats are results and nothing more.
"""

import copy
import random
import warnings

import numpy as np

from tests.python.arrays.oracle import DTYPES, words

OPERATORS = words("+ - * / // % & | ^ << >> + - *")
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
UNARY = words("""
    abs negative sign square floor ceil rint invert logical_not exp tanh sqrt isnan
""")
BINARY = ["minimum", "maximum", "logical_and", "logical_xor", "fmod", "hypot"]
REDUCTIONS = ["sum", "min", "max", "mean", "any", "all", "argmax", "argmin"]


def is_exact(x):
    x = np.asarray(x)
    return x.dtype.kind != "f" or bool(np.all((np.abs(x) <= 100) & (x * 8 % 1 == 0)))


class RandomProgram:
    """`source` ends in a list of variables. `inputs` are what it starts from."""

    def __init__(self, seed, length=12):
        self.random = random.Random(seed)
        self.inputs = {f"x{i}": self._input() for i in range(3)}
        self.inputs["n"] = self.random.randint(0, 1)
        self.statements, self.results = [], []
        self.usable = [name for name in self.inputs if name != "n"]
        self.scope = self._run([])
        while len(self.statements) < length:
            self._try_a_statement()
        kept = self.usable + self.results
        if seed % 2:  # What is not a result may be fused away.
            kept = [*self.random.sample(kept, 3), self.usable[-1]]
        self.source = "\n".join([*self.statements, f"[{', '.join(kept)}]"])

    def _input(self):
        dtype = self.pick(DTYPES)
        shape = [self.pick([1, 2, 3, 3, 4, 4, 17]) for _ in range(self.random.randint(1, 3))]
        values = np.random.default_rng(self.random.getrandbits(32)).integers(-6, 7, shape)
        return (
            values / 2 if dtype.kind == "f" else abs(values) if dtype.kind == "u" else values
        ).astype(dtype)

    def _run(self, statements):
        scope = {"np": np, **copy.deepcopy(self.inputs)}
        with warnings.catch_warnings(action="error"):
            exec("\n".join(statements), scope)
        return scope

    def _try_a_statement(self):
        name, x = f"v{len(self.statements)}", self.pick(self.usable)
        kind = self.pick(
            [self.view, self.view, self.compute, self.compute, self.arrange, None, None]
        )
        statement = f"{name} = {kind(x)}" if kind else self.write(x)
        try:
            scope = self._run([*self.statements, statement])
        except (ArithmeticError, IndexError, TypeError, ValueError, Warning):
            return
        if not all(is_exact(scope[v]) for v in self.usable) or np.size(scope.get(name)) > 5000:
            return
        if kind and np.ndim(scope[name]) <= 5:
            is_small = np.all(np.abs(np.asarray(scope[name], float)) <= 2**20)
            (self.usable if is_small and is_exact(scope[name]) else self.results).append(name)
        self.statements.append(statement)
        self.scope = scope

    def pick(self, choices):
        return self.random.choice(choices)

    def axis(self, x):
        rank = max(self.scope[x].ndim, 1)
        return self.random.randrange(-rank, rank)

    def operand(self):
        return self.pick([*self.usable, *self.usable, "2", "-3", "0.5", "True", "n"])

    def basic_item(self):
        start, stop = (self.pick(["", "", "", 0, 1, 2, -1, -3, 9]) for _ in range(2))
        step = self.pick(["", "", 2, -1, -2])
        return self.pick([f"{start}:{stop}:{step}"] * 3 + [":", "0", "-1", "n", "None", "..."])

    def key(self, x, advanced):
        items = [self.basic_item() for _ in range(self.random.randint(1, self.scope[x].ndim + 1))]
        for _ in range(self.random.randint(1, 2) if advanced else 0):
            traced = f"(abs({self.pick(self.usable)}) > 1).astype('i4')"
            items[self.random.randrange(len(items))] = self.pick(["[1, 0]", "[[0], [-1]]", traced])
        return ", ".join(items)

    def view(self, x):
        return self.pick([
            f"{x}[{self.key(x, False)}]",
            f"{x}[{self.key(x, False)}]",
            f"{x}.T",
            f"np.swapaxes({x}, {self.axis(x)}, {self.axis(x)})",
            f"{x}.reshape({self.pick(['-1', '2, -1', '-1, 3', '-1, 1, 2'])})",
            f"np.ravel({x})",
            f"np.flip({x}, {self.axis(x)})",
            f"np.diagonal({x}, {self.pick([-1, 0, 1])}, {self.axis(x)}, {self.axis(x)})",
        ])  # fmt: skip

    def compute(self, x):
        dtype = self.pick([t for t in DTYPES if t.kind != "u" or self.scope[x].dtype.kind != "f"])
        return self.pick([
            f"{x} {self.pick(OPERATORS)} {self.operand()}",
            f"{self.operand()} {self.pick(OPERATORS + COMPARISONS)} {x}",
            f"np.{self.pick(UNARY)}({x})",
            f"np.{self.pick(BINARY)}({x}, {self.operand()})",
            f"np.where({x} > 0, {self.operand()}, {self.pick(self.usable)})",
            f"{x}.astype('{dtype}')",
        ])  # fmt: skip

    def arrange(self, x):
        """NumPy orders these results in memory in ways of its own, hence the copy."""
        other, axis = self.pick(self.usable), self.axis(x)
        expression = self.pick([
            f"{x}[{self.key(x, True)}]",
            f"np.{self.pick(REDUCTIONS)}({x}, {self.pick([axis, None])}, keepdims={axis > 0})",
            f"np.cumsum({x}, {axis})",
            f"np.concatenate([{x}, {other}, {x}], {axis})",
            f"np.stack([{x}, {other}], {axis})",
            f"{x} @ {other}",
            f"np.roll({x}, {self.pick([1, -2, 'n'])}, {axis})",
            f"np.pad({x}, (1, 2), '{self.pick(['constant', 'edge', 'wrap'])}')",
            f"np.tril({x}, {axis})",
            f"np.sort({x}, {axis})",
            f"np.repeat({x}, 2, {axis})",
        ])  # fmt: skip
        return f"({expression}).copy()"

    def write(self, x):
        """A negative float has no defined value in an unsigned type."""
        value = f"abs({self.operand()})" if self.scope[x].dtype.kind == "u" else self.operand()
        return self.pick([
            f"{x} {self.pick(OPERATORS)}= {value}",
            f"{x}[{self.key(x, False)}] = {value}",
            f"{x}[{self.key(x, True)}] = {value}",
            f"{x}[{self.key(x, self.pick([False, True]))}] {self.pick(OPERATORS)}= {value}",
            f"{x}[{x} > 1] = {value}",
            f"np.maximum({self.pick(self.usable)}, {value}, out={x})",
        ])  # fmt: skip
