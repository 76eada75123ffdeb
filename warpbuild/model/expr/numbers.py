"""Numbers that remember the C type of their spelling, through arithmetic and into C++.

A plain `int` is C's `int` if it fits in one, and a plain `float` is a `double`.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ...base.ctext import c_number
from ...base.errors import fail
from .tree import Value

__all__ = ["Integer", "Single", "device_number", "read_number", "to_single", "untyped"]

_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)(u?)(l{0,2})(u?)", re.ASCII)
_FLOAT = re.compile(
    r"((?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?|0x(?=\.?[\da-f])[\da-f]*\.?[\da-f]*p[+-]?\d+)(f?)",
    re.ASCII,
)
_LARGEST_SINGLE = float.fromhex("0x1.fffffep127")


@dataclass(frozen=True)
class _CType:
    longs: int  # 0 for int, 1 for long, 2 for long long
    unsigned: bool

    @property
    def bits(self) -> int:
        return 64 if self.longs else 32

    def wrap(self, value: int) -> int:
        least = 0 if self.unsigned else -(1 << self.bits - 1)
        return (int(value) - least) % (1 << self.bits) + least

    def holds(self, value: int) -> bool:
        return self.wrap(value) == value

    def beside(self, other: _CType) -> _CType:
        """C's usual arithmetic conversions."""
        widest = max(self.bits, other.bits)
        unsigned = any(one.unsigned and one.bits == widest for one in (self, other))
        return _CType(max(self.longs, other.longs), unsigned)


_INT, _LONG = _CType(0, False), _CType(1, False)
_TYPES = [_CType(longs, unsigned) for longs in range(3) for unsigned in (False, True)]


class Integer(int):
    """Its value is exact, as rules see it. `in_c` is what C makes of the same text, if anything."""

    ctype: _CType
    in_c: int | None

    def __new__(cls, value: int, ctype: _CType = _INT, in_c: int | None = None) -> Integer:
        number = super().__new__(cls, value)
        number.ctype, number.in_c = ctype, in_c
        return number

    def __neg__(self) -> Any:
        return _compute(operator.sub, 0, self)

    def __pos__(self) -> Integer:
        return self

    def __repr__(self) -> str:
        value, ctype = int(self), self.ctype
        if ctype == _first_to_hold(abs(value), "", 0, decimal=True):
            return str(value)
        # Hex needs no suffix here, so a template may still add its own.
        if ctype.unsigned and ctype == _first_to_hold(value, "", 0, decimal=False):
            return hex(value)
        suffix = "u" * ctype.unsigned + "l" * ctype.longs
        return f"{value}{suffix}" if ctype.holds(abs(value)) else f"({value + 1}{suffix} - 1)"

    def __str__(self) -> str:
        if self.in_c != self:
            in_c = "undefined" if self.in_c is None else self.in_c
            raise fail(
                f"this value is {int(self)} in rules and Jinja, but {in_c} in C's unsigned types",
                remedy="Write the result as one literal, or make the operands signed with `ll`.",
            )
        return repr(self)


class Single(float):
    """C's `float`."""

    def __neg__(self) -> Single:
        return Single(-float(self))

    def __pos__(self) -> Single:
        return self

    def __repr__(self) -> str:
        return f"{float(self)!r}f"


def device_number(value: int | float) -> str:
    """As C++ must read it. Refuses one whose unsigned arithmetic has wrapped around."""
    if isinstance(value, Integer | Single):
        return str(value)
    if isinstance(value, int) and value == -(1 << 31):  # -2147483648 would be a long
        return f"({value + 1} - 1)"
    return c_number(value)


def untyped(value: Value) -> Value:
    """For Python, which has no suffixes."""
    if isinstance(value, Integer):
        return int(value)
    return float(value) if isinstance(value, Single) else value


def read_number(text: str) -> int | float:
    """A literal of C or of Python. Raises ValueError, which says what is wrong with it."""
    bare = re.sub(r"(?<=[\da-fxo])['_](?=[\da-f])", "", text.lower())
    if match := _FLOAT.fullmatch(bare):
        with suppress(OverflowError):
            value = float.fromhex(match[1]) if bare.startswith("0x") else float(match[1])
            if math.isfinite(value) and not match[2]:
                return value
            if math.isfinite(value):
                return to_single(value if "x" in bare or not value else Fraction(match[1]))
        raise ValueError(f"is too large for a {'float' if match[2] else 'double'}")
    if not (match := _INTEGER.fullmatch(bare)) or (match[2] and match[4]):
        raise ValueError("is not a number")
    digits, sign, longs = match[1], match[2] + match[4], len(match[3])
    number = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    if number >> 64:
        raise ValueError("does not fit in 64 bits")
    ctype = _first_to_hold(number, sign, longs, decimal=digits[0] != "0")
    return number if ctype in (None, _INT) else Integer(number, ctype, number)


def to_single(value: float | Fraction) -> Single:
    """Rounds once, as a compiler does. Raises OverflowError."""
    step = Fraction(2) ** (max(math.frexp(value)[1], -125) - 24)
    rounded = math.copysign(round(Fraction(value) / step) * step, value)
    if abs(rounded) > _LARGEST_SINGLE:
        raise OverflowError("the number is too large for a float")
    return Single(rounded)


def _first_to_hold(value: int, sign: str, longs: int, decimal: bool) -> _CType | None:
    signs = (True,) if sign else (False,) if decimal else (False, True)
    fitting = (t for t in _TYPES if t.longs >= longs and t.unsigned in signs and t.holds(value))
    return next(fitting, None)


def _typed(value: int) -> Integer:
    if isinstance(value, Integer):
        return value
    return Integer(value, _INT if _INT.holds(value) else _LONG, int(value))


def _compute(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        return NotImplemented
    if isinstance(left, float) or isinstance(right, float):
        if float in (type(left), type(right)):
            return function(float(left), float(right))
        return to_single(function(float(to_single(left)), float(to_single(right))))
    exact = function(int(left), int(right))
    if isinstance(exact, float):
        return exact
    a, b = _typed(left), _typed(right)
    is_shift = function in (operator.lshift, operator.rshift)
    ctype, in_c = a.ctype if is_shift else a.ctype.beside(b.ctype), None
    if a.in_c is not None and b.in_c is not None:
        with suppress(ZeroDivisionError, ValueError):
            other = min(b.in_c, 64) if is_shift else ctype.wrap(b.in_c)
            in_c = function(ctype.wrap(a.in_c), other)
            in_c = ctype.wrap(in_c) if ctype.unsigned else in_c
    # C has no answer for a signed overflow, so the exact value takes a type that holds it.
    if in_c == exact and (ctype == _INT or not ctype.holds(exact)):
        return exact
    return Integer(exact, ctype, in_c)


def _define_operators(cls: type, *names: str) -> None:
    for name in names:
        function = getattr(operator, f"__{name}__")
        setattr(cls, f"__{name}__", lambda a, b, f=function: _compute(f, a, b))
        setattr(cls, f"__r{name}__", lambda a, b, f=function: _compute(f, b, a))


_define_operators(Integer, "add", "sub", "mul", "floordiv", "mod", "lshift", "rshift", "and")
_define_operators(Single, "add", "sub", "mul", "truediv")
