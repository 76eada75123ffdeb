"""The words by which C++ can tell one target from another."""

from __future__ import annotations

import re

from ....vendors import ALL_VENDORS

__all__ = ["names_a_processor", "names_a_target"]

_VENDORS = ALL_VENDORS.values()
_OF_A_PROCESSOR = [*(word for one in _VENDORS for word in one.processor_words), "__has_builtin"]
_OF_A_VENDOR = [*(word for one in _VENDORS for word in one.words), "__asm", "__clang", "__GNUC"]


def names_a_processor(text: bytes) -> bool:
    return any(_has_word(text, start) for start in _OF_A_PROCESSOR)


def names_a_target(text: bytes) -> bool:
    names_a_vendor = any(_has_word(text, start) for start in _OF_A_VENDOR)
    return names_a_vendor or _has_word(text, "asm", r"\b") or names_a_processor(text)


def _has_word(text: bytes, start: str, end: str = "") -> bool:
    # Few texts have it at all, and `in` finds that out many times faster than a pattern.
    return start.encode() in text and bool(re.search(rf"\b{start}{end}".encode(), text))
