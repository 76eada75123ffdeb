"""Writes a build into its folder, so that a failure leaves the previous build whole.

A ledger there names the files that builds wrote, which are all that a later one may replace or
delete. It is extended before they appear, so that a killed build leaves none unaccounted for.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..base.errors import BuildError, Location, fail
from ..engine.locks import locked
from ..model.manifest import read_manifest

__all__ = ["write_outputs"]

_LEDGER = ".warpbuild-files"
_STAGING = ".warpbuild-staging"


def write_outputs(files: Mapping[str, bytes], folder: Path) -> None:
    """A file whose content is unchanged keeps its time, so that nothing downstream is rebuilt."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            shutil.rmtree(folder / _STAGING, ignore_errors=True)
            try:
                _update(files, folder)
            finally:
                shutil.rmtree(folder / _STAGING, ignore_errors=True)
    except OSError as error:
        at = Location(Path(error.filename2 or error.filename or folder))
        remedy = "Choose another folder with --out, or make room in this one."
        raise fail(f"cannot write the build: {error.strerror}", at, remedy) from None


def _update(files: Mapping[str, bytes], folder: Path) -> None:
    """Everything is written before anything is renamed. A rename also spares a loaded library."""
    owned = _owned_files(folder)
    changed = [name for name, data in files.items() if _differs(folder / name, data)]
    for name in changed:
        if (folder / name).is_dir():
            raise IsADirectoryError(0, "a folder is in the way", str(folder / name))
        if name not in owned and os.path.lexists(folder / name):
            remedy = "Move or delete it, or choose another folder with --out."
            cause = "the build would replace this file, which no build wrote"
            raise fail(cause, Location(folder / name), remedy)
    stale = owned - files.keys()
    if not changed and not stale:
        return
    staging = folder / _STAGING
    staging.mkdir()
    for index, name in enumerate(changed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / str(index)).write_bytes(files[name])
    (staging / "during").write_bytes(_ledger({*owned, *changed}))
    (staging / "after").write_bytes(_ledger({*owned, *changed} - stale))
    (staging / "during").replace(folder / _LEDGER)
    for index, name in enumerate(changed):
        (staging / str(index)).replace(folder / name)
    for name in stale:
        _remove(folder, name)
    (staging / "after").replace(folder / _LEDGER)


def _ledger(names: Iterable[str]) -> bytes:
    return json.dumps(sorted(names), indent=0).encode() + b"\n"


def _owned_files(folder: Path) -> set[str]:
    try:
        names = [str(name) for name in json.loads((folder / _LEDGER).read_bytes())]
    except (OSError, ValueError, TypeError):  # as in a copy that left hidden files out
        try:
            names = [*read_manifest(folder).files, "manifest.json"]
        except BuildError:
            return set()
    return {name for name in names if not name.startswith("/") and ".." not in Path(name).parts}


def _differs(path: Path, data: bytes) -> bool:
    return not (path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data)


def _remove(folder: Path, name: str) -> None:
    with suppress(OSError):
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(FileNotFoundError):
                (folder / parent).rmdir()
