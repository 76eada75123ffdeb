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
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..base.paths import PACKAGE_DIR
from .cache import Cache, digest

__all__ = ["Fact", "Question", "Receipts", "Report", "Watched"]

# Shells and Make change these between runs, and no build depends on them.
_PASSING_VARIABLES = (b"_", b"OLDPWD", b"SHLVL", b"MAKEFLAGS", b"MFLAGS", b"MAKELEVEL")
_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, by which Linux stamps files
_SECOND = 10**9

_Stamp = tuple[int, int, int]

# What a build asked of the machine, and the answer.
Question = tuple[str, ...]
Fact = tuple[Question, list[str]]
_Answer = Callable[[Question], list[str]]


class Watched(NamedTuple):
    """All that could make a build come out otherwise."""

    read: tuple[Path, ...]
    looked_for: tuple[Path, ...]
    patterns: tuple[str, ...]  # absolute globs
    facts: list[Fact]


class Report(msgspec.Struct, frozen=True):
    """What the build printed, for a command that repeats it."""

    warnings: str = ""
    text: str = ""
    title: str = ""
    units: int = 0


class _Receipt(msgspec.Struct, frozen=True):
    setting: str
    states: dict[bytes, bytes]  # by path
    matches: dict[bytes, list[bytes]]  # by pattern
    outputs: dict[bytes, _Stamp]  # these can be too large to hash each time
    facts: list[Fact]
    report: Report


class Receipts:
    """For one command line in one folder. Make it before the build reads anything."""

    def __init__(self, cache: Cache, options: object, variables: Mapping[bytes, bytes]) -> None:
        self._cache = cache
        self._key = digest("receipt", Path.cwd(), ascii(options))
        self._setting = _setting(variables)
        self._start = time.clock_gettime_ns(_FILE_CLOCK)

    def still_valid(self, answer: _Answer) -> Report | None:
        receipt = self._cache.get(self._key, _Receipt)
        with suppress(OSError):
            if (
                receipt
                and receipt.setting == self._setting
                and all(_matches(pattern) == found for pattern, found in receipt.matches.items())
                and all(_state(path) == state for path, state in receipt.states.items())
                and all(_stamp(path) == stamp for path, stamp in receipt.outputs.items())
                and _still_hold(receipt.facts, answer)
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
            if outputs := _stamps_if_intact(written):
                receipt = _Receipt(self._setting, states, matches, outputs, watched.facts, report)
                self._cache.put(self._key, receipt)

    def _any_changed(self, paths: Iterable[bytes]) -> bool:
        """Since the start: the build may then have read another version than is there now."""
        files = {Path(os.fsdecode(path)) for path in paths}
        for path in files.union(*(file.parents for file in files)):
            for status in (path.stat(), path.lstat()):
                # A new entry sets both of a folder's times. Moving the folder sets only one.
                only_listing = stat.S_ISDIR(status.st_mode) and (
                    status.st_ctime_ns == status.st_mtime_ns
                )
                if _changed_since(status.st_ctime_ns, self._start) and not only_listing:
                    return True
        return False


def _still_hold(facts: list[Fact], answer: _Answer) -> bool:
    if not facts:
        return True
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor() as pool:  # each answer waits for other programs
        return all(pool.map(lambda fact: answer(fact[0]) == fact[1], facts))


def _changed_since(change_time: int, moment: int) -> bool:
    whole_seconds = change_time % _SECOND == 0
    return change_time + (2 * _SECOND if whole_seconds else 0) >= moment


def _stamp(path: bytes) -> _Stamp:
    """Unlike the modification time, the change time cannot be set back."""
    status = os.stat(path)  # noqa: PTH116 (these are bytes)
    return status.st_ctime_ns, status.st_size, status.st_ino


def _stamps_if_intact(written: Mapping[Path, bytes]) -> dict[bytes, _Stamp] | None:
    """A stamp stands for a content only if any later write would give another."""
    time.sleep(2 * time.clock_getres(_FILE_CLOCK))
    now, stamps = time.clock_gettime_ns(_FILE_CLOCK), {}
    for path, content in written.items():
        stamp = stamps[os.fsencode(path)] = _stamp(os.fsencode(path))
        if _changed_since(stamp[0], now) or path.read_bytes() != content:
            return None
    return stamps


def _state(path: bytes) -> bytes:
    """A file's hash, a mark for a folder, or nothing."""
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return b"/" if os.path.isdir(path) else b""  # noqa: PTH112
    return hashlib.sha256(Path(os.fsdecode(path)).read_bytes()).digest()


def _matches(pattern: bytes) -> list[bytes]:
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207 (as the project's own are expanded)
    return sorted(path for path in found if b"__pycache__" not in path)


def _setting(environment: Mapping[bytes, bytes]) -> str:
    """The environment, the installed packages, which include the compilers, and warpbuild."""
    variables = sorted(item for item in environment.items() if item[0] not in _PASSING_VARIABLES)
    packages: list[bytes] = []
    for folder in sys.path:
        with suppress(OSError):
            names = os.listdir(os.fsencode(folder or "."))  # noqa: PTH208
            packages += sorted(name for name in names if name.endswith(b".dist-info"))
    return digest(variables, sys.version, packages, sorted(_files(os.fsencode(PACKAGE_DIR))))


def _files(folder: bytes) -> Iterator[tuple[bytes, _Stamp]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, _stamp(entry.path)
            elif entry.is_dir() and entry.name != b"__pycache__":
                yield from _files(entry.path)
