"""Which names users may choose. Each one appears in C, C++ and Python."""

from __future__ import annotations

import keyword
import re

from ...base.errors import fail, location_of
from ..dtypes import DTYPES
from ..expr import BUILTIN_FUNCTIONS

__all__ = ["Names", "check_identifier", "check_word"]

_C_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq
""".split()  # noqa: SIM905
_C_LIBRARY = re.compile(
    r"u?int\d+_t|size_t|NULL|NAN|INFINITY|errno|linux|unix|offsetof|assert"
    r"|M_(PI|E|LN2|LOG2E|SQRT2)|(U?INT\d*|FLT|DBL)_(MIN|MAX)"
)
_BUILT_IN = {
    *("warp_size", "target", "device", "kernel", "none", "wb", "workspace", "workspace_bytes"),
    *("threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"),
    *DTYPES,
}


def check_word(name: str, what: str) -> None:
    """For a name that is only ever a part of an identifier."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        remedy = "Use ASCII letters, digits and underscores, and start with a letter."
        raise fail(f"'{name}' cannot name {what}", name, remedy)


def check_identifier(name: str, what: str) -> None:
    check_word(name, what)
    if keyword.iskeyword(name):
        reason = "it is a Python keyword"
    elif name in _C_KEYWORDS:
        reason = "it is a C or C++ keyword"
    elif _C_LIBRARY.fullmatch(name):
        reason = "the C library defines it"
    elif name.startswith(("_", "wb_", "WB_")):
        reason = "names that start with _, wb_ or WB_ are reserved"
    else:
        return
    raise fail(f"'{name}' cannot name {what}: {reason}", name, "Choose another name.")


class Names:
    """The names that one kernel declares, which share one scope."""

    def __init__(self) -> None:
        self._declared: dict[str, tuple[str, str]] = {}

    def declare(self, name: str, what: str) -> None:
        check_identifier(name, what)
        if name in _BUILT_IN:
            cause = f"'{name}' cannot name {what}: warpbuild defines it"
            raise fail(cause, name, "Choose another name.")
        if name in (*BUILTIN_FUNCTIONS, "self", "range") and what in ("an axis", "a constant"):
            cause = f"'{name}' cannot name {what}: Jinja has its own use for it"
            raise fail(cause, name, "Choose another name.")
        if name in self._declared:
            first, first_what = self._declared[name]
            line = f" on line {at.line}" if (at := location_of(first)) else ""
            cause = f"'{name}' names {what}, but also {first_what}{line}"
            raise fail(cause, name, "Rename one of them.")
        self._declared[name] = (name, what)
