"""Finds the user's headers that a source may read.

NVRTC lists no dependencies, so they come from the text: every #include, whichever branch it is in.
The compiler is then shown copies of these files and no others. A header that the scan missed is
an error, and never a stale object.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import Location, fail

__all__ = ["Headers"]

_INCLUDE = re.compile(
    rb"(?:#[ \t]*include(?:_next)?|__has_include[ \t]*\(|#[ \t]*define[ \t]+\w+)"
    rb'[ \t]*(["<])([^">\n]+)[">]'
)


class Headers:
    """Reads each file once, so that a whole build sees one version of it."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}

    def reachable(self, text: bytes, folder: Path, include_dirs: Sequence[Path]) -> list[Path]:
        found: dict[Path, None] = {}
        pending = [(text, folder)]
        while pending:
            text, folder = pending.pop()
            for quote, name in _INCLUDE.findall(text):
                for base in [folder, *include_dirs] if quote == b'"' else include_dirs:
                    path = Path(os.path.normpath(base / os.fsdecode(name)))
                    if path not in found and os.path.isfile(path):  # noqa: PTH113 (never raises)
                        found[path] = None
                        pending.append((self._read(path), path.parent))
        return sorted(found)

    def _read(self, path: Path) -> bytes:
        if path not in self.contents:
            try:
                self.contents[path] = path.read_bytes()
            except OSError as error:
                raise fail(f"cannot read the header: {error.strerror}", Location(path)) from None
        return self.contents[path]
