"""The file of findings that a project has accepted for now.

An entry holds a line's text and not its number, so it outlives edits elsewhere in the file.
"""

from __future__ import annotations

import functools
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ..base.errors import Location, fail, unknown
from ..base.text import decode
from .files import files_around, is_header
from .findings import RULES, Finding

__all__ = ["Baseline"]

_Key = tuple[Path, str, str]

_REWRITE = "Correct it, or delete it and write it again with --update-baseline."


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
