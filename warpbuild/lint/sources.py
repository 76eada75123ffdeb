"""Checks ordinary source files, together, so that each can see the others' headers."""

from __future__ import annotations

import gc
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import Problem
from .files import HeaderSearch
from .findings import Finding
from .passes import CARDS, run_from_host
from .program import Program
from .rules import judge

__all__ = ["check_sources"]


def check_sources(
    files: Sequence[Path], given: Sequence[Path], templates_include: Collection[Path],
    notes: list[Problem],
) -> list[Finding]:  # fmt: skip
    """A header that only templates include has been checked with them, and is left out."""
    program = Program(HeaderSearch(given).find)
    was_enabled = gc.isenabled()
    gc.disable()  # almost all that is made here lives to the end
    try:
        added = [program.add(path) for path in files if path not in templates_include]
        added += [program.sources.get(path) for path in files if path in templates_include]
        sources = {source.path: source for source in added if source}
        found = [one for one in judge(program, list(sources.values())) if one.cards]
    finally:
        if was_enabled:
            gc.enable()
    notes += program.notes
    reach = {
        path: program.reach(sources[path]) for path in {one.path for one in found} & sources.keys()
    }
    cards = {path: passes & CARDS | run_from_host(passes) for path, passes in reach.items()}
    return [replace(one, cards=one.cards & cards.get(one.path, 0)) for one in found]
