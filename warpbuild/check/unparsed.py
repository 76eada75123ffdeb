"""Names the functions that speak of warps, but that the grammar could not make out."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..base.errors import Location, Problem
from .files import skipped
from .grammar import split_words
from .program import Program
from .source import Source

__all__ = ["unparsed"]

_OPENS_BODY = re.compile(r"\)[\s\w]{0,200}\{")
_BRACE = re.compile(r"[{}]")


def unparsed(program: Program, source: Source) -> Iterator[Problem]:
    """At most one note, at the first of them."""
    if source.has_errors and (lines := list(_lost(program, source))):
        more = f", or {len(lines) - 1} more below" if len(lines) > 1 else ""
        why = f"cannot parse this function{more}, so bugs there may be missed"
        yield skipped(Location(source.path, lines[0]), why)


def _lost(program: Program, source: Source) -> Iterator[int]:
    if not (words := program.relevant_in(source)):
        return
    items = [item for item in program.definitions(source) if item.kind != "class"]
    items = [item for item in items if not item.is_in_macro]
    text = items[0].code.text if items else source.code
    is_read, heads = bytearray(len(text)), bytearray(len(text))
    for item in items:
        if item.kind == "function" or not item.node.has_error:
            is_read[item.node.start_byte : item.node.end_byte] = b"\1" * item.size
            heads[item.node.start_byte] |= item.kind == "function" and bool(item.name)
    end = 0
    for match in _OPENS_BODY.finditer(text):
        start = match.end() - 1
        if start >= end and not is_read[start]:
            end = _closing_brace(text, start)
            is_scope = heads.find(1, start, end) >= 0  # a class or a namespace, behind a macro
            if not is_scope and not words.isdisjoint(split_words(text[start:end])):
                yield source.lines.at(start)


def _closing_brace(text: str, opening: int) -> int:
    depth = 0
    for match in _BRACE.finditer(text, opening):
        depth += 1 if match[0] == "{" else -1
        if depth == 0:
            return match.end()
    return len(text)
