"""Fits the polynomials of codegen/Math.h, and prints codegen/MathTables.h.

./dev python tools/fit_math.py > codegen/MathTables.h && ./dev format
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import SupportsFloat

import numpy as np
from mpmath import mp, mpf

mp.prec = 256
GRID_POINTS = 500
EXCHANGES = 12
DIGIT_BITS, DIGITS = 48, 24

Function = Callable[[mpf], mpf]
FORMATS: dict[str, Callable[[float], SupportsFloat]] = {"f32": np.float32, "f64": np.float64}


@dataclass
class Fit:
    """Approximates `exact(x)` on `interval` by `offset(x) + factor(x) * P(argument(x))`."""

    name: str
    formula: str
    interval: tuple[float, float]
    terms: dict[str, int]
    exact: Function
    offset: Function
    factor: Function
    argument: Function = lambda x: x * x
    denominator_terms: int = 0  # Of a Q that divides P, apart from its constant term of 1.


@dataclass
class Sample:
    argument: mpf
    target: mpf
    weight: mpf  # Turns an error of P into a relative error of the whole.

    def error(self, p: list[mpf], q: list[mpf]) -> mpf:
        return self.weight * (horner(p, self.argument) / horner(q, self.argument) - self.target)


FITS = [
    Fit(
        "Exp",
        "exp(x) = 1 + x P(x)",
        (-0.3467, 0.3467),
        {"f32": 5, "f64": 11},
        mp.exp,
        offset=lambda x: 1,
        factor=lambda x: x,
        argument=lambda x: x,
    ),
    Fit(
        "Expm1",
        "exp(x) - 1 = x + x^2 P(x)",
        (-0.3467, 0.3467),
        {"f32": 5, "f64": 11},
        mp.expm1,
        offset=lambda x: x,
        factor=lambda x: x**2,
        argument=lambda x: x,
    ),
    Fit(
        "Coth",
        "x coth(x) = 1 + x^2 P(x^2)",
        (0, 0.1734),
        {"f32": 2, "f64": 5},
        lambda x: x * mp.coth(x),
        offset=lambda x: 1,
        factor=lambda x: x**2,
    ),
    Fit(
        "Atanh",
        "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2)",
        (0, 0.1716),
        {"f32": 3, "f64": 8},
        lambda x: 2 * mp.atanh(x),
        offset=lambda x: 2 * x + 2 * x**3 / 3,
        factor=lambda x: x**5,
    ),
    Fit(
        "Erf",
        "erf(x) = x/4 + x P(x^2) / Q(x^2)",
        (0, 3.92),
        {"f32": 6},
        mp.erf,
        offset=lambda x: x / 4,
        factor=lambda x: x,
        denominator_terms=5,
    ),
    Fit(
        "ErfHead",
        "erf(x) = x + x P(x^2)",
        (0, 1),
        {"f64": 12},
        mp.erf,
        offset=lambda x: x,
        factor=lambda x: x,
    ),
    Fit(
        "ErfTail",
        "erf(x) = 1 - exp(-x^2) P(1 / (x + 2))",
        (1, 6),
        {"f64": 13},
        mp.erf,
        offset=lambda x: 1,
        factor=lambda x: -mp.exp(-x * x),
        argument=lambda x: 1 / (x + 2),
    ),
    Fit(
        "Sin",
        "sin(x) = x + x^3 P(x^2)",
        (0, 0.8),
        {"f32": 3, "f64": 6},
        mp.sin,
        offset=lambda x: x,
        factor=lambda x: x**3,
    ),
    Fit(
        "Cos",
        "cos(x) = 1 + x^2 P(x^2)",
        (0, 0.8),
        {"f32": 4, "f64": 7},
        mp.cos,
        offset=lambda x: 1,
        factor=lambda x: x**2,
    ),
    Fit(
        "Atan",
        "atan(x) = x + x^3 P(x^2)",
        (0, 1),
        {"f32": 8, "f64": 20},
        mp.atan,
        offset=lambda x: x,
        factor=lambda x: x**3,
    ),
]


def horner(coefficients: list[mpf], x: mpf) -> mpf:
    return mp.polyval(coefficients[::-1], x)


def sample(fit: Fit) -> list[Sample]:
    """Samples at Chebyshev nodes."""
    low, high = fit.interval
    angles = ((i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    return [
        Sample(
            fit.argument(x),
            (fit.exact(x) - fit.offset(x)) / fit.factor(x),
            abs(fit.factor(x) / fit.exact(x)),
        )
        for x in (low + (high - low) * (1 - mp.cospi(angle)) / 2 for angle in angles)
    ]


def remez(samples: list[Sample], p_terms: int, q_terms: int) -> tuple[list[mpf], list[mpf]]:
    """Returns the P and Q whose largest error is least."""
    count = p_terms + q_terms + 1
    nodes = [samples[(2 * i + 1) * len(samples) // (2 * count)] for i in range(count)]
    q = [mpf(1)]
    for _ in range(EXCHANGES):
        # The error is to alternate at the nodes. Using the previous Q for it keeps this linear.
        rows = [
            [node.argument**k for k in range(p_terms)]
            + [-node.target * node.argument ** (k + 1) for k in range(q_terms)]
            + [(-1) ** i * horner(q, node.argument) / node.weight]
            for i, node in enumerate(nodes)
        ]
        solution = list(mp.lu_solve(rows, [node.target for node in nodes]))
        p, q = solution[:p_terms], [mpf(1), *solution[p_terms:-1]]
        runs = groupby(((s.error(p, q), s) for s in samples), key=lambda pair: pair[0] > 0)
        peaks = [max(run, key=lambda pair: abs(pair[0])) for _, run in runs]
        while len(peaks) > count:
            peaks.pop(0 if abs(peaks[0][0]) < abs(peaks[-1][0]) else -1)
        nodes = [node for _, node in peaks]
    return p, q


def rounded(number: mpf, dtype: str) -> mpf:
    return mpf(float(FORMATS[dtype](float(number))))


def print_array(name: str, numbers: list[mpf], dtype: str) -> None:
    literals = ", ".join(
        repr(float(n)) if dtype == "f64" else f"{np.float32(n)!s}f" for n in numbers
    )
    print(f"inline constexpr double k{name}[] = {{{literals}}};")


def print_fit(fit: Fit) -> None:
    samples = sample(fit)
    print(f"\n// {fit.formula} on {list(fit.interval)}.")
    for dtype, terms in fit.terms.items():
        p, q = (
            [rounded(c, dtype) for c in coefficients]
            for coefficients in remez(samples, terms, fit.denominator_terms)
        )
        print(f"/// Within {float(max(abs(s.error(p, q)) for s in samples)):.1e}.")
        print_array(fit.name + dtype.upper(), p, dtype)
        if fit.denominator_terms:
            print_array(f"{fit.name}Denominator{dtype.upper()}", q, dtype)


def print_pi() -> None:
    print("\n// Three numbers whose sum is pi/2.")
    for dtype in FORMATS:
        parts: list[mpf] = []
        for _ in range(3):
            parts.append(rounded(mp.pi / 2 - sum(parts), dtype))
        print_array("HalfPi" + dtype.upper(), parts, dtype)
    with mp.workprec(DIGIT_BITS * (DIGITS + 1)):
        base = 2**DIGIT_BITS
        digits = [int(2 / mp.pi * base ** (i + 1)) % base for i in range(DIGITS)]
    print("\n// The fraction of 2/pi, in digits of this many bits.")
    print(f"inline constexpr int kDigitBits = {DIGIT_BITS};")
    print(f"inline constexpr double kTwoOverPi[] = {{{', '.join(f'{d:#014x}' for d in digits)}}};")


def main() -> None:
    print("// Written by tools/fit_math.py. Coefficients start with the constant term. Errors are")
    print("// relative, and include the rounding of the coefficients but not of the arithmetic.")
    print("#pragma once\n\nnamespace plait::math {")
    for fit in FITS:
        print_fit(fit)
    print_pi()
    print("\n} // namespace plait::math")


if __name__ == "__main__":
    main()
