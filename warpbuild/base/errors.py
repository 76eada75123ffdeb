"""Faults in what the user wrote, and how they are shown."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .text import decode

__all__ = [
    "BuildError",
    "Location",
    "Problem",
    "Text",
    "fail",
    "location_of",
    "merge",
    "suggest",
    "unknown",
]

_LONGEST_SHOWN = 2000


def _shorten(text: str) -> str:
    half = _LONGEST_SHOWN // 2
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:half]} ... {text[-half:]}"


@dataclass(frozen=True)
class Location:
    path: Path
    line: int = 0

    def __str__(self) -> str:
        relative = os.path.relpath(self.path)
        shown = str(self.path) if relative.startswith("..") else relative
        return f"{shown}:{self.line}" if self.line else shown

    def source_line(self) -> str:
        try:
            lines = decode(self.path.read_bytes()).split("\n")
        except OSError:
            return ""
        return _shorten(lines[self.line - 1].rstrip()) if 0 < self.line <= len(lines) else ""


class Text(str):
    """A string that remembers where it was written."""

    at: Location | None

    def __new__(cls, value: str, at: Location | str | None = None) -> Text:
        text = super().__new__(cls, value)
        text.at = location_of(at)
        return text


def location_of(at: Location | str | None) -> Location | None:
    return getattr(at, "at", None) if isinstance(at, str) else at


@dataclass(frozen=True)
class Problem:
    cause: str
    at: Location | None = None
    remedy: str = ""
    targets: tuple[str, ...] = ()
    variant: str = ""
    details: str = ""
    severity: str = "error"

    def __str__(self) -> str:
        lines = [f"{self.at or 'warpbuild'}: {self.severity}: {_shorten(self.cause)}"]
        if self.at and self.at.line and (source := self.at.source_line()):
            lines.append(f"{self.at.line:5} | {source}")
        if self.targets:
            variant = f", in variant {self.variant}" if self.variant else ""
            lines.append(f"  for {', '.join(self.targets)}{variant}")
        lines += [f"  {line}" for line in (*self.details.splitlines(), *self.remedy.splitlines())]
        return "\n".join(lines)


class BuildError(Exception):
    """One or more problems that the user can fix. Shown without a traceback."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = merge(problems)
        super().__init__("\n".join(map(str, self.problems)))

    def within(self, target: str, variant: str = "") -> list[Problem]:
        return [replace(p, targets=(target,), variant=variant) for p in self.problems]


def fail(cause: str, at: Location | str | None = None, remedy: str = "") -> BuildError:
    return BuildError([Problem(cause, location_of(at), remedy)])


def merge(problems: Iterable[Problem]) -> list[Problem]:
    """Reports a fault once, with all of its targets. Compilers word the same fault differently."""
    merged: dict[object, Problem] = {}
    for problem in problems:
        key = (problem.at, problem.severity) if problem.at and problem.targets else problem.cause
        first = merged.setdefault((key, problem.at), problem)
        targets = tuple(dict.fromkeys(first.targets + problem.targets))
        merged[key, problem.at] = replace(
            first, targets=targets, remedy=first.remedy or problem.remedy
        )
    return list(merged.values())


def suggest(name: str, known: Iterable[str]) -> str:
    """The nearest known name as a question, or nothing."""
    by_lowercase = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lowercase, n=1)
    return f"Did you mean '{by_lowercase[nearest[0]]}'?" if nearest else ""


def unknown(
    what: str, name: str, known: Sequence[str], at: Location | str | None = None
) -> BuildError:
    remedy = suggest(name, known) or f"Use one of: {', '.join(known)}."
    return fail(f"unknown {what} '{name}'", at or name, remedy)
