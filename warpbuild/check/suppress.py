"""Settles the list of findings: one for each line and rule, less those that comments suppress."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..base.errors import Location, Problem, suggest
from ..base.text import decode
from .findings import RULES, Finding
from .grammar import blank, without_comments

__all__ = ["settle"]

_COMMENT = re.compile(
    r"(?:(?://|/\*|\{#|#|^\s*\*).*?|^\s*)\bwarpbuild\s*:\s*ignore(-file)?(?![\w-])(?:\s*\[([^\]]*))?",
    re.IGNORECASE,
)
_TEMPLATE_COMMENT = re.compile(r"\{#(?!---).*?#\}", re.DOTALL)
_TEMPLATE_HEADER = re.compile(r"\A\s*\{#---.*?---#\}", re.DOTALL)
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
    lines = functools.cache(_lines)
    ignored = functools.cache(lambda path: _ignored(path, lines(path), notes))

    def settled(one: Finding) -> Finding | None:
        if not ignored(one.path).isdisjoint(((one.line, one.rule), (_WHOLE_FILE, one.rule))):
            return None
        definition = one.definition and settled(one.definition)
        if one.definition and not definition:
            return None
        text = "".join(lines(one.path)[one.line - 1 : one.line]).rstrip()[:_LONGEST_LINE]
        return replace(one, text=text, definition=definition)

    return list(filter(None, (settled(merged[key]) for key in sorted(merged))))


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return decode(path.read_bytes()).split("\n")
    return []


def _ignored(path: Path, lines: list[str], notes: list[Problem]) -> set[tuple[int, str]]:
    ignored: set[tuple[int, str]] = set()
    statements: list[range] = []
    if "warpbuild" not in "".join(lines).lower():
        return ignored
    for number, line in enumerate(lines, 1):
        if "warpbuild" not in line.lower() or not (match := _COMMENT.search(line)):
            continue
        rules = list(RULES) if match[2] is None else re.findall(r"[^\s,;]+", match[2].lower())
        for rule in (rule for rule in rules if rule not in RULES):
            remedy = suggest(rule, RULES) or f"Use one of: {', '.join(RULES)}."
            at = Location(path, number)
            notes.append(Problem(f"unknown rule '{rule}'", at, remedy, severity="note"))
        statements = statements or _statements(path, lines)
        covered = statements[number - 1]
        ignored |= set(itertools.product([_WHOLE_FILE] if match[1] else covered, rules))
    return ignored


def _statements(path: Path, lines: list[str]) -> list[range]:
    """For each line, those of its statement or directive, or of the next if it has no code."""
    code = _code(path, "\n".join(lines)).split("\n")
    own: dict[int, range] = {}
    statement: list[int] = []
    directive: list[int] = []
    depth = 0
    for number, line in enumerate(map(str.strip, code), 1):
        is_last = number == len(code)
        if directive or line.startswith("#"):
            directive.append(number)
            if is_last or not line.endswith("\\"):
                own |= dict.fromkeys(directive, range(directive[0], number + 1))
                directive = []
            line = ""
        statement += [number] if line else []
        depth += line.count("(") - line.count(")")
        ends = is_last or line.endswith(("{", "}")) or (line.endswith(";") and depth <= 0)
        if statement and ends:
            own |= dict.fromkeys(statement, range(statement[0], statement[-1] + 1))
            statement, depth = [], 0
    found = [range(0)]
    for number in range(len(lines), 0, -1):
        found.append(own.get(number, found[-1]))
    return found[::-1]


def _code(path: Path, text: str) -> str:
    """Without comments. Each line of YAML stands as a statement of its own."""
    header = text if path.suffix in (".yaml", ".yml") else ""
    if path.suffix == ".j2":
        text = _TEMPLATE_COMMENT.sub(lambda match: blank(match[0]), text)
        header = match[0] if (match := _TEMPLATE_HEADER.match(text)) else ""
    keys = ("" if line.strip()[:1] in "#" else ";" for line in header.split("\n"))
    return "\n".join(keys) + without_comments(text[len(header) :])
