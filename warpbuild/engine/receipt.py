"""What a build read and wrote, so that the next can find that there is nothing to do.

Importing the stages takes longer than checking a receipt, so this module imports none of them. The
user's files are compared by content. Any doubt only means an ordinary build, through the cache.
"""

from __future__ import annotations

import glob
import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..paths import PACKAGE_DIR
from .cache import Cache, digest

__all__ = ["Receipts", "Report", "Watched"]

# Shells and Make change these between runs, and no build depends on them.
_PASSING_VARIABLES = (b"_", b"OLDPWD", b"SHLVL", b"MAKEFLAGS", b"MFLAGS", b"MAKELEVEL")
_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, by which Linux stamps files
_SECOND = 10**9


class Watched(NamedTuple):
    """All that could make a build come out otherwise."""

    read: tuple[Path, ...]
    looked_for: tuple[Path, ...]
    patterns: tuple[str, ...]  # absolute globs


class Report(msgspec.Struct, frozen=True):
    """What the build printed."""

    warnings: str
    text: str
    title: str
    units: int


class _Receipt(msgspec.Struct, frozen=True):
    setting: str
    states: dict[bytes, bytes]  # by path
    matches: dict[bytes, list[bytes]]  # by pattern
    report: Report


class Receipts:
    """For one command line in one folder. Make it before the build reads anything."""

    def __init__(self, cache: Cache, options: object) -> None:
        self._cache = cache
        self._key = digest("receipt", Path.cwd(), ascii(options))
        self._setting = _setting()
        self._start = time.clock_gettime_ns(_FILE_CLOCK)

    def still_valid(self) -> Report | None:
        receipt = self._cache.get(self._key, _Receipt)
        with suppress(OSError):
            if (
                receipt
                and receipt.setting == self._setting
                and all(_matches(pattern) == found for pattern, found in receipt.matches.items())
                and all(_state(path) == state for path, state in receipt.states.items())
            ):
                return receipt.report
        return None

    def save(self, watched: Watched, written: Mapping[Path, bytes], report: Report) -> None:
        with suppress(OSError, UnicodeError):  # a report can name a file that is not in UTF-8
            matches = {pattern: _matches(pattern) for pattern in map(os.fsencode, watched.patterns)}
            paths = map(os.fsencode, (*watched.read, *watched.looked_for))
            states = {path: _state(path) for path in paths}
            if not all(states[os.fsencode(path)] for path in watched.read):
                return
            seen = [path for path, state in states.items() if state]
            if self._any_changed([*seen, *(path for found in matches.values() for path in found)]):
                return
            for path, content in written.items():
                states[os.fsencode(path)] = hashlib.sha256(content).digest()
            self._cache.put(self._key, _Receipt(self._setting, states, matches, report))

    def _any_changed(self, paths: Iterable[bytes]) -> bool:
        """Since the start: the build may then have read another version than is there now."""
        for path in paths:
            for status in (os.stat(path), os.lstat(path)):  # noqa: PTH116 (these are bytes)
                whole_seconds = status.st_ctime_ns % _SECOND == 0
                latest = status.st_ctime_ns + (2 * _SECOND if whole_seconds else 0)
                if latest >= self._start and not stat.S_ISDIR(status.st_mode):
                    return True
        return False


def _state(path: bytes) -> bytes:
    """A file's hash, a mark for a folder, or nothing."""
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return b"/" if os.path.isdir(path) else b""  # noqa: PTH112
    return hashlib.sha256(Path(os.fsdecode(path)).read_bytes()).digest()


def _matches(pattern: bytes) -> list[bytes]:
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207 (as the project's own are expanded)
    return sorted(path for path in found if b"__pycache__" not in path)


def _setting() -> str:
    """The environment, the installed packages, which include the compilers, and warpbuild."""
    variables = sorted(item for item in os.environb.items() if item[0] not in _PASSING_VARIABLES)
    packages: list[bytes] = []
    for folder in sys.path:
        with suppress(OSError):
            names = os.listdir(os.fsencode(folder or "."))  # noqa: PTH208
            packages += sorted(name for name in names if name.endswith(b".dist-info"))
    return digest(variables, sys.version, packages, sorted(_stamps(os.fsencode(PACKAGE_DIR))))


def _stamps(folder: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Unlike the modification time, the change time cannot be set back."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, entry.stat().st_size, entry.stat().st_ctime_ns
            elif entry.is_dir() and entry.name != b"__pycache__":
                yield from _stamps(entry.path)
