"""Says why a unit had to be compiled, from the ingredients that it had in the last build."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from ...engine.cache import Cache, digest
from .job import Ingredients, Job

__all__ = ["History"]


class History:
    """One project's record, which is kept in the local cache and decides nothing."""

    def __init__(self, cache: Cache, root: Path) -> None:
        self._cache = cache
        self._key = digest("history", os.fsencode(root))
        self._before = cache.get(self._key, dict[str, Ingredients]) or {}
        self._now: dict[str, Ingredients] = {}

    def note(self, job: Job, ingredients: Ingredients) -> None:
        self._now[_name(job)] = ingredients

    def reason(self, job: Job) -> str:
        before, now = self._before.get(_name(job)), self._now[_name(job)]
        if before is None:
            return "it has not been built here before"
        return "; ".join(_changes(before, now)) or "its cache entry is gone or damaged"

    def save(self) -> None:
        if (record := self._before | self._now) != self._before:
            self._cache.put(self._key, record)


def _name(job: Job) -> str:
    unit = job.source.unit
    return f"{unit.kernel.name} {unit.target.spelling} {unit.target.checked} {unit.first_variant}"


def _changes(before: Ingredients, now: Ingredients) -> Iterator[str]:
    if before.source != now.source:
        yield "the rendered source changed"
    for name in sorted(before.headers | now.headers):
        if name not in before.headers:
            yield f"the header {name} is new"
        elif name not in now.headers:
            yield f"the header {name} is no longer read"
        elif before.headers[name] != now.headers[name]:
            yield f"the header {name} changed"
    if before.include_dirs != now.include_dirs:
        yield "`include_dirs` changed"
    if before.flags != now.flags:
        edits = [f"added {flag}" for flag in now.flags if flag not in before.flags]
        edits += [f"removed {flag}" for flag in before.flags if flag not in now.flags]
        yield f"the flags changed ({', '.join(edits) or 'reordered'})"
    if before.compiler != now.compiler:
        yield f"the compiler changed from {' '.join(before.compiler)} to {' '.join(now.compiler)}"
    if before.warpbuild != now.warpbuild:
        yield "warpbuild changed"
