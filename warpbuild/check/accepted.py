"""The findings that a project has accepted, in comments or in a baseline."""

from __future__ import annotations

import functools
import itertools
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from ..base.errors import Location, Problem, fail, suggest, unknown
from ..base.text import decode
from .files import files_around, is_header
from .findings import RULES, Finding
from .grammar import blank, without_comments

__all__ = ["Baseline", "settle"]

_COMMENT = re.compile(
    r"(?:(?://|/\*|\{#|#|^\s*\*).*?|^\s*)\bwarpbuild\s*:\s*ignore(-file)?(?![\w-])(?:\s*\[([^\]]*))?",
    re.IGNORECASE,
)
_TEMPLATE_COMMENT = re.compile(r"\{#(?!---).*?#\}", re.DOTALL)
_TEMPLATE_HEADER = re.compile(r"\A\s*\{#---.*?---#\}", re.DOTALL)
_WHOLE_FILE = 0
_LONGEST_LINE = 300
_Key = tuple[Path, str, str]

_REWRITE = "Correct it, or delete it and write it again with --update-baseline."


def settle(findings: Iterable[Finding], notes: list[Problem]) -> list[Finding]:
    """One for each line and rule, with the line's text, less those that comments suppress."""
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


class _Entry(msgspec.Struct, frozen=True, order=True):
    path: str  # from the baseline's folder
    rule: str
    text: str


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _key(one: Finding) -> _Key:
    return one.path, one.rule, _without_spaces(one.text)


def _still_has(path: Path, text: str) -> bool:
    with suppress(OSError):
        return text in _without_spaces(decode(path.read_bytes()))
    return False


class Baseline:
    """An entry holds a line's text and not its number, so it outlives edits elsewhere."""

    def __init__(self, path: Path, may_be_absent: bool) -> None:
        self._path = Path(os.path.normpath(path.absolute()))
        self._entries = [] if may_be_absent and not self._path.exists() else self._read()

    def _read(self) -> list[_Entry]:
        at = Location(self._path)
        try:
            text = decode(self._path.read_bytes())
            entries = msgspec.convert(json.loads(text.strip() or "[]"), list[_Entry])
        except OSError as error:
            remedy = "Correct the path, or add --update-baseline to write it."
            raise fail(f"cannot read the baseline: {error.strerror}", at, remedy) from None
        except json.JSONDecodeError as error:
            line = error.lineno + text[: len(text) - len(text.lstrip())].count("\n")
            cause = f"the baseline is not JSON: {error.msg}"
            raise fail(cause, Location(self._path, line), _REWRITE) from None
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            cause = f"the baseline is not a list of objects with path, rule and text: {error}"
            raise fail(cause, at, _REWRITE) from None
        for entry in entries:
            if entry.rule not in RULES:
                line = text.count("\n", 0, max(0, text.find(f'"{entry.rule}"'))) + 1
                raise unknown("rule", entry.rule, list(RULES), Location(self._path, line))
        return entries

    def _file(self, entry: _Entry) -> Path:
        return Path(os.path.normpath(self._path.parent / entry.path.replace("\\", "/")))

    def _key(self, entry: _Entry) -> _Key:
        return self._file(entry), entry.rule, _without_spaces(entry.text)

    def subtract(self, findings: Sequence[Finding]) -> list[Finding]:
        """An entry accepts one finding, so a copy of a known line is a new one."""
        known = Counter(map(self._key, self._entries))
        fresh, left = [], known.copy()
        for one in findings:
            if one.definition and _key(one.definition) in known:
                continue
            left[key := _key(one)] -= 1
            if left[key] < 0:
                fresh.append(one)
        return fresh

    def update(self, findings: Sequence[Finding], was_checked: Callable[[Path, str], bool]) -> None:
        """Entries stay if their file still exists, and was not checked for their rule.

        A header's finding may come from the files that use it. So unless they were all checked,
        its entries stay for as long as their lines do.
        """

        @functools.cache
        def is_partial(rule: str) -> bool:
            return not all(was_checked(path, rule) for path in files_around(self._path.parent))

        places = [one.definition or one for one in findings]
        found = list({(one.path, one.line, one.rule): one for one in places}.values())
        again, entries = Counter(map(_key, found)), []
        for entry in self._entries:
            file, rule, text = key = self._key(entry)
            again[key] -= 1
            if again[key] >= 0 or not os.path.exists(file):  # noqa: PTH110
                continue
            if not was_checked(file, rule) or (
                is_header(file) and _still_has(file, text) and is_partial(rule)
            ):
                entries.append(entry)
        for one in found:
            path = os.path.relpath(one.path, self._path.parent)
            entries.append(_Entry(path, one.rule, " ".join(one.text.split())))
        lines = [f"\n  {json.dumps(msgspec.structs.asdict(entry))}" for entry in sorted(entries)]
        try:
            self._path.write_text(f"[{','.join(lines)}\n]\n")
        except OSError as error:
            cause = f"cannot write the baseline: {error.strerror}"
            raise fail(
                cause, Location(self._path), "Name a file in a folder that exists."
            ) from None
