"""A store of build results, addressed by everything that went into them.

An entry is one file: the SHA-256 of its payload, then the payload as msgpack. It appears by an
atomic rename and is checked on reading, so builds share the store with no lock, and a damaged
entry is only a miss. Keys hold contents, never an absolute path or a time.
"""

from __future__ import annotations

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

__all__ = ["Cache", "cache_dir", "digest", "folder_digest"]

_Result = TypeVar("_Result")
_CHECKSUM_BYTES = 32


def cache_dir() -> Path:
    chosen = os.environ.get("WARPBUILD_CACHE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("warpbuild")


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts, enc_hook=str)).hexdigest()


@functools.cache
def folder_digest(folder: Path, pattern: str = "**/*") -> str:
    """For warpbuild's own files, which do not change while it runs."""
    files = sorted(path for path in folder.glob(pattern) if path.is_file())
    return digest([(str(path.relative_to(folder)), path.read_bytes()) for path in files])


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "objects"

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key[2:]

    def get(self, key: str, type_: type[_Result]) -> _Result | None:
        with suppress(OSError, msgspec.MsgspecError):
            data = self._path(key).read_bytes()
            checksum, payload = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                return msgspec.msgpack.decode(payload, type=type_)
        return None

    def put(self, key: str, value: object) -> None:
        """A cache that cannot be written costs time, and does not fail the build."""
        path, payload = self._path(key), msgspec.msgpack.encode(value, enc_hook=str)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix="partial-") as folder:
                partial = Path(folder, "entry")
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)
                partial.replace(path)

    def remember(self, key: str, type_: type[_Result], make: Callable[[], _Result]) -> _Result:
        found = self.get(key, type_)
        if found is None:
            found = make()
            self.put(key, found)
        return found
