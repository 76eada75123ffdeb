"""Users' text as it must be written in C and C++, so that it stays text."""

from __future__ import annotations

import math

from .text import encode

__all__ = ["c_comment", "c_number", "c_string"]

_ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n", ord("?"): "\\?"}


def c_string(text: str) -> str:
    data = encode(text)
    pieces = (_ESCAPES.get(b) or (chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in data)
    return f'"{"".join(pieces)}"'


def c_comment(text: str) -> str:
    """One line that can stand in a comment of either kind."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    for dangerous, safe in (("*/", "* /"), ("/*", "/ *"), ("??", "? ?"), ("??", "? ?")):
        printable = printable.replace(dangerous, safe)
    return printable.rstrip("\\ ")


def c_number(value: int | float) -> str:
    """By its value alone, whatever type its spelling had."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        return '__builtin_nan("")' if math.isnan(value) else f"{'-' * (value < 0)}__builtin_inf()"
    if isinstance(value, int) and value == -(1 << 63):
        return f"({value + 1:d} - 1)"
    if isinstance(value, float):
        return repr(float(value))
    return f"{value:d}u" if value >= 1 << 63 else f"{value:d}"
