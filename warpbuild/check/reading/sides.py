"""Whether a function is host code or device code."""

from __future__ import annotations

import re

from ..grammar import WORD, split_words
from ..outline import Definition
from ..program import Program
from ..source import Site
from ..vocabulary import is_device_word
from .frame import Context, Side

__all__ = ["qualifiers", "side_of", "side_of_lambda"]

_DEVICE = frozenset(("__device__", "__global__", "WB_BODY", "WB_INLINE", "WB_ENTRY"))
_SAYS_DEVICE = re.compile(
    r"DEVICE|GLOBAL|KERNEL|LAMBDA|(?:^|_)(?:GPU|DEV|HD|D?INLINE|FUNC\w*)(?:_|$)"
)


def qualifiers(text: str, at: Site, program: Program) -> set[str]:
    """The words of a function's head, and of its macros. An unknown macro is taken at its word."""
    pending = split_words(text)
    found = set(pending)
    for word in pending:
        if word not in program.macros.by_name and not word.isupper():
            continue
        macros = program.macros_named(word, at)
        for macro, _ in macros:
            pending += macro.words - found
            found |= macro.words
        if not macros and word.isupper() and _SAYS_DEVICE.search(word):
            found.update(("__device__", "__host__") if "HOST" in word else ("__device__",))
    return found


def side_of(function: Definition, context: Context) -> Side:
    if function not in context.sides:
        context.sides[function] = _side(function, context.program)
    return context.sides[function]


def _side(function: Definition, program: Program) -> Side:
    code, declarator = function.code, function.node.child_by_field_name("declarator")
    head = (
        code.head(function.node.start_byte, declarator.start_byte) if declarator else function.head
    )
    words = qualifiers(head, function.site, program)
    if not _DEVICE.isdisjoint(function.words):
        words |= _DEVICE.intersection(split_words(function.head))
    if words.isdisjoint(_DEVICE) and "__host__" not in words:
        for other, _ in program.named(function.name, function.site.source) if function.name else ():
            if other.kind == "value" and other.scope == function.scope:  # its declaration
                words |= qualifiers(other.head.partition("(")[0], other.site, program)
    if not words.isdisjoint(_DEVICE):
        return Side.EITHER if "__host__" in words else Side.DEVICE
    text = code.of(function.node)
    if "<<<" in text or "hipLaunchKernelGGL" in function.words or "__host__" in words:
        return Side.HOST
    if any(map(is_device_word, function.words)) and not re.search(r"\[[=&]", text):
        return Side.DEVICE
    return Side.EITHER if "constexpr" in words or not declarator else Side.HOST


def side_of_lambda(head: str, body: str, at: Site, outer: Side, program: Program) -> Side:
    """`head` has the words around its captures and parameters."""
    if outer is not Side.HOST:
        return outer
    if not qualifiers(head, at, program).isdisjoint(_DEVICE):
        return Side.DEVICE
    is_outer = "<<<" in body or re.search(r"\[[=&]", body)
    return (
        Side.HOST if is_outer or not any(map(is_device_word, WORD.findall(body))) else Side.DEVICE
    )
