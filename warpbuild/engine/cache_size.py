"""Measures the cache, and keeps it under its limit by dropping what was used longest ago."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import fail
from .zig_cache import empty_zig_cache, zig_cache_files

__all__ = ["Usage", "measure", "prune", "show_size", "size_limit"]

_VARIABLE = "WARPBUILD_CACHE_SIZE"
_DEFAULT = "5G"
_PREFIXES = "KMGT"
_SIZE = re.compile(rf"(\d{{1,18}}(?:\.\d+)?) *(?:([{_PREFIXES}])i?)?B?", re.IGNORECASE)
# The folder may be one that holds other files too. The suffix is that of an unfinished entry.
_ENTRY = re.compile(r"[0-9a-f]{62}(\.[0-9a-f]{16})?")


@dataclass(frozen=True)
class Usage:
    entries: int
    entry_bytes: int
    zig_bytes: int

    @property
    def total(self) -> int:
        return self.entry_bytes + self.zig_bytes


def size_limit() -> int:
    text = os.environ.get(_VARIABLE, "").strip() or _DEFAULT
    match = _SIZE.fullmatch(text)
    if not match:
        raise fail(f"{_VARIABLE} is '{text}', which is not a size", remedy="Write 500M or 20G.")
    power = _PREFIXES.index(match[2].upper()) + 1 if match[2] else 0
    return int(float(match[1]) * 1024**power)


def show_size(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, len(_PREFIXES))
    return f"{size / 1024**power:.1f} {_PREFIXES[power - 1]}iB" if power else f"{size} bytes"


def _entries(folder: Path) -> Iterator[tuple[int, int, Path]]:
    """The last use, size and path of each."""
    for path in folder.glob("objects/[0-9a-f][0-9a-f]/*"):
        if _ENTRY.fullmatch(path.name):
            with suppress(OSError):  # another build may be pruning
                status = path.stat()
                yield status.st_mtime_ns, status.st_size, path


def _zig_bytes(folder: Path) -> int:
    total = 0
    for path in zig_cache_files(folder):
        with suppress(OSError):
            total += path.stat().st_size
    return total


def measure(folder: Path) -> Usage:
    sizes = [size for _, size, _ in _entries(folder)]
    return Usage(len(sizes), sum(sizes), _zig_bytes(folder))


def prune(folder: Path, limit: int) -> None:
    """Safe while builds run: to them, a missing entry is a miss."""
    entries = sorted(_entries(folder))
    zig_bytes = _zig_bytes(folder)
    excess = sum(size for _, size, _ in entries) + zig_bytes - limit
    # Every link uses zig's part, so it stays unless it crowds out the entries.
    if excess > 0 and zig_bytes > limit // 2:
        empty_zig_cache(folder)
        excess -= zig_bytes
    for _, size, path in entries:
        if excess <= 0 < limit:
            break
        with suppress(OSError):
            path.unlink(missing_ok=True)
            excess -= size
