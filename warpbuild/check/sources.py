"""Checks ordinary source files, together, so that each can see the others' headers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..base.errors import Location, Problem
from .files import HeaderSearch, skipped
from .findings import Finding
from .grammar import closing, split_words
from .passes import AMD_CARDS, CARDS, run_from_host
from .program import Program
from .rules.judge import judge
from .source import Source

__all__ = ["check_sources", "unparsed"]

_NEEDS_NVIDIA = "it is built on CUTLASS, which only NVIDIA cards run"
_CUTLASS = re.compile(r"\b(?:cutlass::|cute::|CUTLASS_DEVICE|CUTE_DEVICE|namespace cute\b)")
_OPENS_BODY = re.compile(r"\)[\s\w]{0,200}\{")


def check_sources(
    files: Sequence[Path], given: Sequence[Path], of_templates: set[Path], notes: list[Problem]
) -> Iterator[Finding]:
    """A header that only templates include has been checked with them, and is left out."""
    program = Program(HeaderSearch(given).find)
    own = [path for path in files if path not in of_templates]
    added = [program.add(source.path) for source in [*map(program.open, own)] if source]
    added += [program.sources.get(path) for path in files if path in of_templates]
    sources = {source.path: source for source in added if source}
    found = [one for one in judge(program, list(sources.values())) if one.cards]
    notes += program.notes
    notes += (note for source in sources.values() for note in unparsed(program, source))
    flagged = sorted({one.path for one in found} & sources.keys())
    reach = {path: program.reach(sources[path]) for path in flagged}
    for path in (path for path in flagged if _needs_nvidia(sources[path])):
        notes.append(skipped(Location(path), _NEEDS_NVIDIA))
        reach[path] = 0
    for one in found:
        passes = reach.get(one.path, 0)
        yield replace(one, cards=one.cards & (passes & CARDS | run_from_host(passes)))


def _needs_nvidia(source: Source) -> bool:
    """A file that tells the vendors apart is meant for both, whatever it uses."""
    if source.amd_switches:
        return False
    lines = (source.lines.at(match.start()) for match in _CUTLASS.finditer(source.code))
    return any(source.passes_at(line) & AMD_CARDS for line in lines)


def unparsed(program: Program, source: Source) -> Iterator[Problem]:
    """At most one note, at the first of them."""
    if source.has_errors and (lines := list(_lost(program, source))):
        more = f", or {len(lines) - 1} more below" if len(lines) > 1 else ""
        why = f"cannot parse this function{more}, so bugs there may be missed"
        yield skipped(Location(source.path, lines[0]), why)


def _lost(program: Program, source: Source) -> Iterator[int]:
    if not (words := program.relevant_in.get(source)):
        return
    items = [item for item in program.definitions(source) if item.kind != "class"]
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
            end = closing(text, start, len(text)) or len(text)
            is_scope = heads.find(1, start, end) >= 0  # a class or a namespace, behind a macro
            if not is_scope and not words.isdisjoint(split_words(text[start:end])):
                yield source.lines.at(start)
