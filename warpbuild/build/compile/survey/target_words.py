"""The words by which C++ can tell one target from another."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ....vendors import ALL_VENDORS

__all__ = ["names_a_processor", "names_a_target"]


def _any_of(starts: Iterable[str], *others: str) -> re.Pattern[bytes]:
    return re.compile(rf"\b(?:{'|'.join([*starts, *others])})".encode())


_VENDORS = ALL_VENDORS.values()
_OF_A_PROCESSOR = _any_of((w for one in _VENDORS for w in one.processor_words), "__has_builtin")
_OF_A_VENDOR = _any_of((w for one in _VENDORS for w in one.words), r"asm\b", "__(?:asm|clang|GNUC)")


def names_a_processor(text: bytes) -> bool:
    return bool(_OF_A_PROCESSOR.search(text))


def names_a_target(text: bytes) -> bool:
    return names_a_processor(text) or bool(_OF_A_VENDOR.search(text))
