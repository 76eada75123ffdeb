"""Writes a build into its folder, so that a failure leaves the previous build whole."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import BuildError, Location, fail
from .manifest import read_manifest

__all__ = ["locked", "write_outputs"]

_STAGING = ".warpbuild-staging"


def write_outputs(files: Mapping[str, bytes], folder: Path) -> None:
    """A file whose content is unchanged keeps its time, so that nothing downstream is rebuilt."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            stale = _previous_files(folder) - files.keys()
            _replace(
                {name: data for name, data in files.items() if _differs(folder / name, data)},
                folder,
            )
            for name in stale:
                _remove(folder, name)
    except OSError as error:
        at = Location(Path(error.filename2 or error.filename or folder))
        remedy = "Choose another folder with --out, or make room in this one."
        raise fail(f"cannot write the build: {error.strerror}", at, remedy) from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The kernel drops this lock when its holder dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _previous_files(folder: Path) -> set[str]:
    try:
        names = read_manifest(folder).files
    except BuildError:
        return set()
    return {name for name in names if not name.startswith("/") and ".." not in Path(name).parts}


def _differs(path: Path, data: bytes) -> bool:
    return not (path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data)


def _replace(files: Mapping[str, bytes], folder: Path) -> None:
    """Everything is written before anything is renamed. A rename also spares a loaded library."""
    staging = folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    if not files:
        return
    staging.mkdir()
    try:
        for index, (name, data) in enumerate(files.items()):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if (folder / name).is_dir():
                raise IsADirectoryError(0, "a folder is in the way", str(folder / name))
            (staging / str(index)).write_bytes(data)
        for index, name in enumerate(files):
            (staging / str(index)).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _remove(folder: Path, name: str) -> None:
    with suppress(OSError):
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
