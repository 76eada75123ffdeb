"""The file of findings that a project has accepted for now.

An entry holds a line's text and not its number, so it outlives edits elsewhere in the file.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from ..errors import Location, fail, unknown
from ..saved_text import as_plain_utf8
from .findings import RULES, Finding

__all__ = ["Baseline"]

_REWRITE = "Correct it, or delete it and write it again with --update-baseline."


class _Entry(msgspec.Struct, frozen=True, order=True):
    path: str  # from the baseline's folder
    rule: str
    text: str


def _without_spaces(text: str) -> str:
    return "".join(text.split())


class Baseline:
    def __init__(self, path: Path, may_be_absent: bool) -> None:
        self._path = Path(os.path.normpath(path.absolute()))
        self._entries = [] if may_be_absent and not self._path.exists() else self._read()

    def _read(self) -> list[_Entry]:
        at = Location(self._path)
        try:
            text = as_plain_utf8(self._path.read_bytes()).decode(errors="replace")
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

    def subtract(self, findings: Sequence[Finding]) -> list[Finding]:
        """An entry accepts one finding, so a copy of a known line is a new one."""
        known = Counter((self._file(e), e.rule, _without_spaces(e.text)) for e in self._entries)
        fresh = []
        for one in findings:
            known[key := (one.path, one.rule, _without_spaces(one.text))] -= 1
            if known[key] < 0:
                fresh.append(one)
        return fresh

    def update(self, findings: Sequence[Finding], was_checked: Callable[[Path, str], bool]) -> None:
        """Entries stay if their file still exists, and was not checked for their rule."""
        entries = [
            entry
            for entry in self._entries
            if os.path.exists(file := self._file(entry)) and not was_checked(file, entry.rule)  # noqa: PTH110
        ]
        for one in findings:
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
