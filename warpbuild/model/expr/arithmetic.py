"""Checked int64 arithmetic. runtime/rules.h is its twin in C, fault messages included."""

from __future__ import annotations

from collections.abc import Callable

__all__ = ["FUNCTIONS", "INT64_MAX", "INT64_MIN", "OPERATORS", "ArithmeticFault", "checked"]

INT64_MIN, INT64_MAX = -(1 << 63), (1 << 63) - 1


class ArithmeticFault(ArithmeticError):
    pass


def checked(value: int) -> int:
    if not INT64_MIN <= value <= INT64_MAX:
        raise ArithmeticFault("overflows 64 bits")
    return int(value) if isinstance(value, bool) else value


def _divisor(value: int) -> int:
    if value == 0:
        raise ArithmeticFault("divides by zero")
    return value


def _shift_count(value: int) -> int:
    if value < 0:
        raise ArithmeticFault("shifts by a negative count")
    return min(value, 64)


def _ceil_div(a: int, b: int) -> int:
    return checked(-(-int(a) // _divisor(int(b))))


def _round_up(a: int, b: int) -> int:
    return checked(_ceil_div(a, b) * int(b))


def _log2(a: int) -> int:
    if a < 1:
        raise ArithmeticFault("takes log2 or prev_pow2 of a number below 1")
    return a.bit_length() - 1


def _next_pow2(a: int) -> int:
    return 1 if a <= 1 else checked(2 << _log2(a - 1))


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": lambda a, b: checked(a + b),
    "-": lambda a, b: checked(a - b),
    "*": lambda a, b: checked(a * b),
    "//": lambda a, b: checked(a // _divisor(b)),
    "%": lambda a, b: a % _divisor(b),
    "<<": lambda a, b: checked(a << _shift_count(b)),
    ">>": lambda a, b: a >> _shift_count(b),
    "&": lambda a, b: checked(a & b),
}

FUNCTIONS: dict[str, Callable[..., int]] = {
    "min": min,
    "max": max,
    "ceil_div": _ceil_div,
    "round_up": _round_up,
    "next_pow2": _next_pow2,
    "prev_pow2": lambda a: 1 << _log2(a),
    "log2": _log2,
}
