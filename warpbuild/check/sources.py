"""Checks ordinary source files, together, so that each can see the others' headers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ..base.errors import Location, Problem
from .files import HeaderSearch, skipped
from .findings import Finding
from .passes import CARDS, run_from_host
from .portability import needs_nvidia
from .program import Program
from .rules import judge
from .unparsed import unparsed

__all__ = ["check_sources"]

_NEEDS_NVIDIA = "it is built on CUTLASS, which only NVIDIA cards run"


def check_sources(
    files: Sequence[Path], given: Sequence[Path], templates_include: Collection[Path],
    notes: list[Problem],
) -> list[Finding]:  # fmt: skip
    """A header that only templates include has been checked with them, and is left out."""
    program = Program(HeaderSearch(given).find)
    own = [path for path in files if path not in templates_include]
    added = [program.add(source.path) for source in [*map(program.open, own)] if source]
    added += [program.sources.get(path) for path in files if path in templates_include]
    sources = {source.path: source for source in added if source}
    found = [one for one in judge(program, list(sources.values())) if one.cards]
    notes += program.notes
    notes += (note for source in sources.values() for note in unparsed(program, source))
    for_nvidia = {one.path for one in found if one.path in sources}
    for_nvidia = {path for path in for_nvidia if needs_nvidia(sources[path])}
    notes += [skipped(Location(path), _NEEDS_NVIDIA) for path in sorted(for_nvidia)]
    found = [one for one in found if one.path not in for_nvidia]
    reach = {
        path: program.reach(sources[path]) for path in {one.path for one in found} & sources.keys()
    }
    cards = {path: passes & CARDS | run_from_host(passes) for path, passes in reach.items()}
    return [_only_on(one, cards.get(one.path, 0)) for one in found]


def _only_on(found: Finding, cards: int) -> Finding:
    return replace(found, cards=found.cards & cards) if found.cards & ~cards else found
