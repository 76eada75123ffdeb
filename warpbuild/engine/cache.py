"""A store of build results, addressed by everything that went into them.

An entry is one file: the SHA-256 of its key and payload, then the payload as msgpack. It appears by
an atomic rename and is checked on reading, so builds share the store with no lock, and a damaged
entry is only a miss. Keys hold contents, never an absolute path or a time. An entry's modification
time is that of its last use.
"""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec
import platformdirs

if TYPE_CHECKING:
    from .shared_cache import SharedCache

__all__ = ["Cache", "cache_dir", "digest", "folder_digest"]

_Result = TypeVar("_Result")
_CHECKSUM_BYTES = 32


def cache_dir() -> Path:
    chosen = os.environ.get("WARPBUILD_CACHE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("warpbuild")


def _plain(value: object) -> bytes:
    return os.fsencode(str(value))


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts, enc_hook=_plain)).hexdigest()


@functools.cache
def folder_digest(folder: Path, pattern: str = "**/*", without: tuple[str, ...] = ()) -> str:
    """For warpbuild's own files, which do not change while it runs."""
    files = sorted(p for p in folder.glob(pattern) if p.is_file() and p.name not in without)
    return digest([(str(path.relative_to(folder)), path.read_bytes()) for path in files])


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def _is_whole(key: str, entry: bytes) -> bool:
    return _checksum(key, entry[_CHECKSUM_BYTES:]) == entry[:_CHECKSUM_BYTES]


class Cache:
    def __init__(self, folder: Path, shared: SharedCache | None = None) -> None:
        self.folder = folder
        self.has_grown = False
        self._shared = shared

    def _path(self, key: str) -> Path:
        return self.folder / "objects" / key[:2] / key[2:]

    def get(self, key: str, type_: type[_Result]) -> _Result | None:
        path = self._path(key)
        with suppress(OSError, msgspec.MsgspecError):
            if _is_whole(key, entry := path.read_bytes()):
                with suppress(OSError):
                    os.utime(path)
                return msgspec.msgpack.decode(entry[_CHECKSUM_BYTES:], type=type_)
        return None

    def put(self, key: str, value: object, *, share: bool = False) -> None:
        payload = msgspec.msgpack.encode(value, enc_hook=str)
        entry = _checksum(key, payload) + payload
        self._store(key, entry)
        if share and self._shared:
            self._shared.write(key, entry)

    def fetch(self, keys: Iterable[str]) -> None:
        """Copies in those of the entries that the shared cache has whole."""
        if self._shared:
            for key, entry in self._shared.read(list(keys)):
                if _is_whole(key, entry):
                    self._store(key, entry)
                else:
                    self._shared.damaged += 1

    def remember(self, key: str, type_: type[_Result], make: Callable[[], _Result]) -> _Result:
        found = self.get(key, type_)
        if found is None:
            found = make()
            self.put(key, found)
        return found

    def _store(self, key: str, entry: bytes) -> None:
        """A cache that cannot be written costs time, and does not fail the build."""
        path = self._path(key)
        partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
        self.has_grown = True
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(entry)
            partial.replace(path)
        except OSError:
            with suppress(OSError):
                partial.unlink()
