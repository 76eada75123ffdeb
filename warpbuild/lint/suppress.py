"""Settles the list of findings: one for each line and rule, less those that comments suppress."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import Location, Problem, suggest
from ..saved_text import as_plain_utf8
from .findings import RULES, Finding

__all__ = ["settle"]

_COMMENT = re.compile(
    r"(?://|/\*|\{#|#|^\s*\*).*?\bwarpbuild\s*:\s*ignore(-file)?(?![\w-])(?:\s*[\[(]([^\])]*))?",
    re.IGNORECASE,
)
_ONLY_A_COMMENT = re.compile(r"\s*(//|/\*.*\*/\s*\\?$|\{#.*#\}\s*$|#\s*warpbuild)")
_WHOLE_FILE = 0
_LONGEST_LINE = 300


def settle(findings: Iterable[Finding], notes: list[Problem]) -> list[Finding]:
    """Also gives each the text of its line."""
    merged: dict[tuple[Path, int, str], Finding] = {}
    for one in findings:
        if one.cards:
            first = merged.setdefault(key := (one.path, one.line, one.rule), one)
            if one.cards & ~first.cards:
                merged[key] = replace(first, cards=first.cards | one.cards)
    kept = []
    for path, keys in itertools.groupby(sorted(merged), key=lambda key: key[0]):
        lines = _lines(path)
        ignored = _ignored(path, lines, notes)
        for _, line, rule in keys:
            if (line, rule) not in ignored and (_WHOLE_FILE, rule) not in ignored:
                text = "".join(lines[line - 1 : line]).rstrip()[:_LONGEST_LINE]
                kept.append(replace(merged[path, line, rule], text=text))
    return kept


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return as_plain_utf8(path.read_bytes()).decode(errors="replace").split("\n")
    return []


def _ignored(path: Path, lines: list[str], notes: list[Problem]) -> set[tuple[int, str]]:
    ignored = set()
    for number, line in enumerate(lines, 1):
        if "warpbuild" not in line.lower() or not (match := _COMMENT.search(line)):
            continue
        rules = list(RULES) if match[2] is None else re.findall(r"[^\s,;]+", match[2].lower())
        for rule in (rule for rule in rules if rule not in RULES):
            remedy = suggest(rule, RULES) or f"Use one of: {', '.join(RULES)}."
            at = Location(path, number)
            notes.append(Problem(f"unknown rule '{rule}'", at, remedy, severity="note"))
        target = number
        while target <= len(lines) and _ONLY_A_COMMENT.match(lines[target - 1]):
            target += 1
        ignored |= {(_WHOLE_FILE if match[1] else target, rule) for rule in rules}
    return ignored
