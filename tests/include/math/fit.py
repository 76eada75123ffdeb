"""Derives wb/math/coefficients.h. Needs mpmath; run it after changing a row of FITS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap

import mpmath as mp
import numpy as np

mp.mp.prec = 400
HEADER = Path(__file__).parents[3] / "warpbuild/include/wb/math/coefficients.h"


@dataclass
class Fit:
    name: str
    formula: str
    function: Callable
    interval: tuple[float, float]
    degrees: tuple[int, int]  # for float and for double


def of_root(function):
    return lambda z: function(mp.sqrt(z))


def scaled_erfc(t):
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


FITS = [
    Fit("exp", "(e^v - 1 - v) / v^2", lambda x: (mp.expm1(x) - x) / x**2, (-0.35, 0.35), (5, 10)),
    Fit(
        "log",
        "(2 atanh(s) - 2s - 2s^3/3) / s^5, v = s^2",
        of_root(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5),
        (0, 0.0295),
        (2, 7),
    ),
    Fit(
        "sin",
        "(sin(x) - x) / x^3, v = x^2",
        of_root(lambda x: (mp.sin(x) - x) / x**3),
        (0, 0.68),
        (3, 6),
    ),
    Fit(
        "cos",
        "(cos(x) - 1 + x^2/2) / x^4, v = x^2",
        of_root(lambda x: (mp.cos(x) - 1 + x**2 / 2) / x**4),
        (0, 0.68),
        (2, 5),
    ),
    Fit(
        "asin",
        "(asin(x) - x) / x^3, v = x^2",
        of_root(lambda x: (mp.asin(x) - x) / x**3),
        (0, 0.25),
        (5, 12),
    ),
    Fit(
        "atan",
        "(atan(x) - x) / x^3, v = x^2",
        of_root(lambda x: (mp.atan(x) - x) / x**3),
        (0, 1),
        (9, 21),
    ),
    Fit(
        "tanh",
        "(tanh(x) - x) / x^3, v = x^2",
        of_root(lambda x: (mp.tanh(x) - x) / x**3),
        (0, 0.4),
        (5, 11),
    ),
    Fit("erf", "erf(x) / x - 1, v = x^2", of_root(lambda x: mp.erf(x) / x - 1), (0, 1), (6, 12)),
    Fit(
        "erfc",
        "(1 + 2x) e^(x^2) erfc(x) - 1, v = (x - 3) / (x + 3)",
        scaled_erfc,
        (-1, 0.83),
        (10, 23),
    ),
    Fit(
        "lgamma",
        "(lgamma(2 + v) - (1 - Euler's constant) v) / v^2",
        lambda t: (mp.loggamma(2 + t) - (1 - mp.euler) * t) / t**2,
        (-0.5, 0.5),
        (8, 17),
    ),
    Fit(
        "stirling",
        "x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2), v = 1/x^2",
        of_root(
            lambda u: (
                (mp.loggamma(1 / u) + (1 / u - 0.5) * mp.log(u) + 1 / u - mp.log(2 * mp.pi) / 2) / u
            )
        ),
        (0, 1 / 64),
        (1, 5),
    ),
]


def least_squares(fit, degree, rounded):
    """Fits on Chebyshev nodes, constant term first.

    Each coefficient is rounded before the rest are fitted again, so they absorb its error.
    """
    low, high = map(mp.mpf, fit.interval)
    count = 4 * degree + 8  # even, so that no node is the removable singularity at 0
    cosines = [mp.cospi((i + mp.mpf(0.5)) / count) for i in range(count)]
    nodes = [low + (high - low) * (1 + cosine) / 2 for cosine in cosines]
    residuals = [fit.function(v) for v in nodes]
    coefficients = []
    for first in range(degree + 1):
        powers = mp.matrix([[v**k for k in range(first, degree + 1)] for v in nodes])
        best = mp.lu_solve(powers.T * powers, powers.T * mp.matrix(residuals))
        coefficients.append(rounded(float(best[0])))
        term = mp.mpf(float(coefficients[-1]))
        residuals = [r - term * v**first for r, v in zip(residuals, nodes, strict=True)]
    return coefficients, max(map(abs, residuals))


def indented(text):
    return wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)


def define(fit, degree, ctype, rounded, suffix):
    coefficients, error = least_squares(fit, degree, rounded)
    literals = ", ".join(str(c) + suffix for c in coefficients)
    return [
        f"WB_MATH {ctype} {fit.name}_poly({ctype} v) {{  // absolute error {float(error):.1e}",
        f"  constexpr {ctype} c[] = {{",
        *indented(literals + "};"),
        "  return horner(v, c);",
        "}",
    ]


def two_over_pi_table(words=40):
    """Enough bits for the largest double."""
    with mp.workprec(32 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 32 * (words - 1)))
    literals = ", ".join(f"{bits >> 32 * i & 0xFFFFFFFF:#010x}" for i in reversed(range(words)))
    return [
        "\n// The bits of 2/pi, with the point after the first word.",
        "WB_MATH unsigned two_over_pi_word(int index) {",
        "  static constexpr unsigned words[] = {",
        *indented(literals + "};"),
        "  return words[index];",
        "}",
    ]


def main():
    lines = [
        "// Written by tests/include/math/fit.py: least-squares polynomials on Chebyshev nodes.",
        "#pragma once\n\n#include <wb/math/pair.h>\n\nnamespace wb::detail::math {",
    ]
    for fit in FITS:
        lines.append(f"\n// {fit.formula}, for v in [{fit.interval[0]}, {fit.interval[1]}].")
        lines += define(fit, fit.degrees[0], "float", np.float32, "f")
        lines += define(fit, fit.degrees[1], "double", float, "")
    lines += two_over_pi_table()
    HEADER.write_text("\n".join([*lines, "\n}  // namespace wb::detail::math\n"]))


if __name__ == "__main__":
    main()
