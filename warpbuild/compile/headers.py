"""Finds the user's headers that a source may read.

NVRTC lists no dependencies, so they come from the text: every #include, whichever branch it is in.
The compiler is then shown copies of these files and no others. A header that the scan missed is
an error, and never a stale object.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import Location, fail
from ..saved_text import as_plain_utf8

__all__ = ["Headers", "refuse_header_flags"]

_INCLUDE = re.compile(
    rb"(?:#[ \t]*include(?:_next)?|__has_include[ \t]*\(|#[ \t]*define[ \t]+\w+)"
    rb'[ \t]*(["<])([^">\n]+)[">]'
)
_HEADER_FLAG = re.compile(
    r"-I|--?(include|imacros|isystem|iquote|idirafter|pre-include|system-include)"
    r"|@|--?(options-file|optf)|-D\w+=[\"<]/.*\.(h|hh|hpp|cuh|inc|inl)[\">]$"
)


def refuse_header_flags(flags: Iterable[str]) -> None:
    """What these make a compiler read would not be in the key."""
    for flag in flags:
        if _HEADER_FLAG.match(flag):
            cause = f"the flag '{flag}' reads files whose changes the build would miss"
            raise fail(
                cause, flag, "List folders under `include_dirs`, and files under `includes`."
            )


class Headers:
    """Reads each file once, so that a whole build sees one version of it."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}
        self.absent: set[Path] = set()  # where a new file would be found
        self.absolute: set[Path] = set()  # included by a full path, so no copy stands in for it
        self._included: dict[tuple[Path, tuple[Path, ...]], list[Path]] = {}

    def reachable(self, text: bytes, folder: Path, include_dirs: Sequence[Path]) -> list[Path]:
        found: set[Path] = set()
        pending = list(self._direct(text, folder, include_dirs))
        while pending:
            if (path := pending.pop()) not in found:
                found.add(path)
                key = (path, tuple(include_dirs))
                if key not in self._included:
                    text = self.contents[path]
                    self._included[key] = list(self._direct(text, path.parent, include_dirs))
                pending += self._included[key]
        return sorted(found)

    def _direct(self, text: bytes, folder: Path, include_dirs: Sequence[Path]) -> Iterator[Path]:
        for quote, name in set(_INCLUDE.findall(text)):
            for base in [folder, *include_dirs] if quote == b'"' else include_dirs:
                path = Path(os.path.normpath(base / os.fsdecode(name)))
                if self._read(path):
                    self.absolute.update([path] if name.startswith(b"/") else [])
                    yield path

    def _read(self, path: Path) -> bool:
        if path not in self.contents and path not in self.absent:
            if not os.path.isfile(path):  # noqa: PTH113 (never raises)
                self.absent.add(path)
                return False
            try:
                self.contents[path] = as_plain_utf8(path.read_bytes())
            except OSError as error:
                raise fail(f"cannot read the header: {error.strerror}", Location(path)) from None
        return path in self.contents
