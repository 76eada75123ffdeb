"""Guards the folder in the cache where zig keeps the libc stubs that it links against.

Zig trusts what it finds there, and to a linker an emptied stub is a valid, empty script. So each
link leaves a seal, the checksum of every file, and the next empties the folder if one differs.
"""

from __future__ import annotations

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from .locks import locked

__all__ = ["checked_zig_cache", "empty_zig_cache", "zig_cache_files"]

_FOLDER = "zig"
_PARTS = ("b", "h", "o", "tmp", "z")
_SEAL = "seal.json"


def zig_cache_files(cache: Path) -> Iterator[Path]:
    for part in _PARTS:
        yield from filter(Path.is_file, (cache / _FOLDER / part).rglob("*"))


@contextmanager
def checked_zig_cache(cache: Path) -> Iterator[None]:
    folder = cache / _FOLDER
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if not _is_as_sealed(folder):
            _empty(folder)
        yield
        with suppress(OSError):
            seal = {str(p.relative_to(folder)): _checksum(p) for p in zig_cache_files(cache)}
            (folder / _SEAL).write_bytes(msgspec.json.encode(seal))


def empty_zig_cache(cache: Path) -> None:
    with locked(cache / _FOLDER):
        _empty(cache / _FOLDER)


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _is_as_sealed(folder: Path) -> bool:
    if not (folder / _SEAL).exists():
        return True
    try:
        seal = msgspec.json.decode((folder / _SEAL).read_bytes(), type=dict[str, int])
        return all(_checksum(folder / name) == checksum for name, checksum in seal.items())
    except (OSError, ValueError, msgspec.MsgspecError):
        return False


def _empty(folder: Path) -> None:
    for part in _PARTS:
        shutil.rmtree(folder / part, ignore_errors=True)
    # Last, so that a build killed in between starts over.
    with suppress(OSError):
        (folder / _SEAL).unlink()
