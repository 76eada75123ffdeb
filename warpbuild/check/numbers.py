"""Integers that may differ from pass to pass."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Iterable

from .passes import CARDS, EVERY, LANES, union

__all__ = [
    "HARDWARE",
    "UNKNOWN",
    "Numbers",
    "combine",
    "from_truth",
    "join",
    "literal",
    "negate",
    "only",
    "truth",
]

# The passes in which each value is possible. None stands for a value that is not known.
Numbers = dict[int | None, int]


class _Unknown(dict[int | None, int]):
    """A type of its own, so that a struct may have the one instance as a default."""


UNKNOWN: Numbers = _Unknown({None: EVERY})
HARDWARE: Numbers = {32: LANES[32], 64: LANES[64], None: EVERY & ~CARDS}

_MOST_VALUES = 8
_LARGEST = 1 << 64
_LITERAL = re.compile(r"(-?)(0x[0-9a-f]+|0b[01]+|[0-9]{1,20})([ulz]*)")
_OPERATORS: dict[str, Callable[[int, int], int | None]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "min": min,
    "max": max,
    "/": lambda a, b: a // b if a >= 0 and b > 0 else None,
    "%": lambda a, b: a % b if a >= 0 and b > 0 else None,
    "<<": lambda a, b: a << b if 0 <= b <= 64 else None,
    ">>": lambda a, b: a >> b if 0 <= b <= 64 else None,
}


@functools.lru_cache(4096)
def literal(text: str) -> tuple[int | None, bool]:
    """Its value, if it is an integer, and whether its type has only 32 bits."""
    if not (match := _LITERAL.fullmatch(text.lower().replace("'", ""))):
        return None, False
    sign, digits, suffix = match.groups()
    number = int(digits, 8 if re.fullmatch("0[0-7]+", digits) else 10 if digits.isdigit() else 0)
    return -number if sign else number, number < 1 << 32 and not suffix.strip("u")


def truth(numbers: Numbers) -> tuple[int, int]:
    """The passes in which it may hold, and those in which it may not."""
    holds = union(passes for number, passes in numbers.items() if number != 0)
    return holds, numbers.get(0, 0) | numbers.get(None, 0)


def from_truth(holds: int, fails: int) -> Numbers:
    parts: Numbers = {1: holds & ~fails, 0: fails & ~holds, None: holds & fails}
    return {number: passes for number, passes in parts.items() if passes}


def negate(numbers: Numbers) -> Numbers:
    holds, fails = truth(numbers)
    return from_truth(fails, holds)


def combine(symbol: str, left: Numbers, right: Numbers) -> Numbers:
    if symbol in ("&&", "and", "||", "or"):
        (a, not_a), (b, not_b) = truth(left), truth(right)
        both = symbol in ("&&", "and")
        return from_truth(a & b, not_a | not_b) if both else from_truth(a | b, not_a & not_b)
    if left is UNKNOWN or right is UNKNOWN or not (apply := _OPERATORS.get(symbol)):
        return UNKNOWN
    result: Numbers = {}
    for first, first_passes in left.items():
        for second, second_passes in right.items():
            if passes := first_passes & second_passes:
                number = None if first is None or second is None else apply(first, second)
                number = int(number) if number is not None and abs(number) <= _LARGEST else None
                result[number] = result.get(number, 0) | passes
    return result if 0 < len(result) <= _MOST_VALUES else UNKNOWN


def join(parts: Iterable[tuple[Numbers, int]]) -> Numbers:
    """Each part counts only in the passes beside it."""
    result: Numbers = {}
    for numbers, within in parts:
        for number, passes in numbers.items():
            if passes & within:
                result[number] = result.get(number, 0) | passes & within
    return result if 0 < len(result) <= _MOST_VALUES and list(result) != [None] else UNKNOWN


def only(numbers: Numbers, within: int) -> int | None:
    """The value, if it is known and the same in all of these passes."""
    found = [number for number, passes in numbers.items() if passes & within]
    return found[0] if len(found) == 1 else None
