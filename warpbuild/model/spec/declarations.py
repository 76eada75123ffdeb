"""Reads the text of one entry of `args`, such as `in strided T[*rows, k] = none`."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from ...base.errors import Text, fail, unknown
from .. import limits
from ..dtypes import DType

__all__ = ["MODIFIERS", "Declaration", "parse_declaration", "parse_default"]

_ROLES = ("in", "out", "inout", "scratch")
MODIFIERS = ("strided", "zeroed", "restrict", "list")
_FORM = re.compile(
    r"(?P<words>[^\[\]=]*?)\s*(?:\[(?P<shape>.*)\])?\s*(?:=\s*(?P<default>[^\[\]]*))?", re.DOTALL
)
_EXAMPLES = "Write a tensor as `in f32[rows, cols]`, and a scalar as `f32` or `f32 = 1.0`."
_FORBIDDEN = {
    "in": ("zeroed",),
    "inout": ("zeroed",),
    "out": (),
    "scratch": ("strided",),
}


@dataclass(frozen=True)
class Declaration:
    name: str
    text: str
    dtype: str
    role: str = ""  # empty for a scalar
    modifiers: tuple[str, ...] = ()
    shape: tuple[str, ...] = ()
    star: int | None = None  # which entry of the shape stands for any number of dimensions
    default: str | None = None


def parse_declaration(name: str, text: str) -> Declaration:
    text = Text(" ".join(text.split()), text)
    match = _FORM.fullmatch(text)
    if not match or not match["words"]:
        raise fail(f"cannot read the declaration of '{name}'", text, _EXAMPLES)
    *words, dtype = (Text(word, text) for word in match["words"].split())
    default = None if match["default"] is None else Text(match["default"], text)
    if not words and match["shape"] is None:
        return Declaration(name, text, dtype, default=default)
    if not words:
        remedy = f"Start with one of: {', '.join(_ROLES)}."
        raise fail(f"the tensor '{name}' has no direction", text, remedy)
    role, *modifiers = words
    if role not in _ROLES:
        raise unknown("direction", role, _ROLES)
    if match["shape"] is None:
        remedy = f"Write its dimensions, as in `{text}[n]`; `[]` is one element."
        raise fail(f"the tensor '{name}' has no shape", text, remedy)
    _check_modifiers(role, modifiers, default, text)
    entries = _split_shape(match["shape"])
    stars = [index for index, entry in enumerate(entries) if entry.startswith("*")]
    if len(stars) > 1 or (stars and not entries[stars[0]][1:].strip().isidentifier()):
        raise fail(
            f"cannot read the shape of '{name}'", text, "Put * before one bare name at most."
        )
    if len(entries) > limits.RANK:
        remedy = "Fold some into one with `*name`."
        raise fail(f"'{name}' has more than {limits.RANK} dimensions", text, remedy)
    if "strided" in modifiers and not entries:
        raise fail(f"'{name}' has no dimension to stride", text, "Remove `strided`.")
    shape = tuple(Text(entry.lstrip("* "), text) for entry in entries)
    star = stars[0] if stars else None
    return Declaration(name, text, dtype, role, tuple(modifiers), shape, star, default)


def _check_modifiers(role: str, modifiers: list[Text], default: str | None, text: str) -> None:
    for modifier in modifiers:
        if modifier not in MODIFIERS:
            raise unknown("modifier", modifier, MODIFIERS)
        if modifier in _FORBIDDEN[role]:
            raise fail(f"`{role}` cannot be `{modifier}`", text, f"Remove `{modifier}`.")
    if "list" in modifiers and ("strided" in modifiers or default is not None):
        remedy = "Remove `strided`, and any default."
        raise fail("the tensors of a list are contiguous, and never absent", text, remedy)
    if "zeroed" in modifiers and "strided" in modifiers:
        raise fail("only contiguous memory can be `zeroed`", text, "Remove `strided`.")
    if default is not None and role == "scratch":
        raise fail("`scratch` is never absent", text, "Give it a size of 0 when it is unused.")
    if default is not None and default.lower() != "none":
        raise fail(
            f"a tensor cannot default to '{default}'", text, "Write `= none`, or no default."
        )


def _split_shape(shape: str) -> list[str]:
    entries, depth = [""], 0
    for char in shape:
        depth += (char in "([") - (char in ")]")
        if char == "," and depth == 0:
            entries.append("")
        else:
            entries[-1] += char
    if not entries[-1].strip():
        entries.pop()
    return [entry.strip() for entry in entries]


def parse_default(text: str, dtype: DType) -> int | float:
    try:
        if dtype.name == "bool":
            return {"true": True, "false": False}[text.lower()]
        if dtype.is_float:
            number = float(text)
            if not dtype.overflow <= abs(number) < math.inf:
                return number
        elif dtype.limits[0] <= int(text, 0) <= dtype.limits[1]:
            return int(text, 0)
    except (KeyError, ValueError):
        pass
    remedy = "Write true or false." if dtype.name == "bool" else "Write a number that it can hold."
    raise fail(f"'{text}' is not a value of {dtype}", text, remedy)
