"""Cache entries at an fsspec URL. When that fails or hangs, the build goes on without it."""

from __future__ import annotations

import os
import queue
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from ..base.errors import Problem, fail

__all__ = ["SharedCache", "open_shared_cache"]

_URL = "WARPBUILD_SHARED_CACHE"
_READ_ONLY = "WARPBUILD_SHARED_CACHE_READ_ONLY"
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True)
_SWITCH |= dict.fromkeys(("", "0", "false", "no", "off"), False)
_PADDING = " \t\r\n\"'"  # Docker's --env-file keeps quotes
_PATIENCE_SECONDS = 15.0
_READS_AT_ONCE = 16


def open_shared_cache() -> SharedCache | None:
    url, switch = (os.environ.get(name, "").strip(_PADDING) for name in (_URL, _READ_ONLY))
    if not url:
        return None
    if switch.lower() not in _SWITCH:
        raise fail(f"{_READ_ONLY} is '{switch}'", remedy="Set it to 1 or 0.")
    try:
        import fsspec
    except ImportError:
        remedy = "Install it with `pip install 'warpbuild[shared-cache]'`."
        raise fail(f"{_URL} needs fsspec", remedy=remedy) from None
    try:
        for link in url.split("::"):
            fsspec.get_filesystem_class(fsspec.core.split_protocol(link)[0])
    except (ImportError, ValueError) as error:
        remedy = "Give a folder, or a URL whose fsspec package is installed, as s3fs is for s3://."
        raise fail(f"cannot use {_URL}: {error}", remedy=remedy) from None
    return SharedCache(url, read_only=_SWITCH[switch.lower()])


class SharedCache:
    def __init__(self, url: str, read_only: bool) -> None:
        self.damaged = 0
        self._url = url
        self._read_only = read_only
        self._failures: dict[str, str] = {}  # the first for reading, and for writing

    @property
    def warnings(self) -> list[Problem]:
        causes = [f"cannot {action} the shared cache: {x}" for action, x in self._failures.items()]
        if self.damaged:
            causes.append(f"ignored damaged entries of the shared cache: {self.damaged}")
        remedy = f"The build is complete without it. Check {_URL}"
        remedy += f", or set {_READ_ONLY}=1." if "write to" in self._failures else "."
        return [Problem(cause, remedy=remedy, severity="warning") for cause in causes]

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """The entries that exist, unchecked."""

        def download(system: Any, path: str) -> bytes | None:
            with suppress(FileNotFoundError):
                return bytes(system.cat_file(path))
            return None

        for start in range(0, len(keys), _READS_AT_ONCE):
            batch = keys[start : start + _READS_AT_ONCE]
            for key, wait in [(key, self._start("read", download, key)) for key in batch]:
                if (entry := wait()) is not None:
                    yield key, entry

    def write(self, key: str, entry: bytes) -> None:
        """It need not be atomic: a reader takes half an entry for a miss."""

        def upload(system: Any, path: str) -> None:
            try:
                system.pipe_file(path, entry)
            except FileNotFoundError:
                # Never the topmost: on an object store, that makes a bucket of a mistyped name.
                for folder in reversed(PurePosixPath(path).parents[:-2]):
                    with suppress(OSError, NotImplementedError):
                        system.mkdir(str(folder), create_parents=False)
                system.pipe_file(path, entry)

        if not self._read_only:
            self._start("write to", upload, key)()

    def _start(
        self, action: str, call: Callable[[Any, str], bytes | None], key: str
    ) -> Callable[[], bytes | None]:
        """Returns a function that waits for the result, which is None after any failure."""
        if self._failures.keys() & {"read", action}:
            return lambda: None
        outcomes: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()
        deadline = time.monotonic() + _PATIENCE_SECONDS

        def attempt() -> None:
            import fsspec

            try:
                system, root = fsspec.url_to_fs(self._url)
                if self._read_only and "file" in system.protocol:
                    system.info(root)  # or a volume that is not mounted would pass for an empty one
                outcomes.put(call(system, f"{root.rstrip('/')}/{key[:2]}/{key[2:]}"))
            except Exception as error:  # each back end has its own
                outcomes.put(error)

        def wait() -> bytes | None:
            try:
                outcome = outcomes.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                outcome = TimeoutError(f"no answer in {_PATIENCE_SECONDS:g} s")
            if isinstance(outcome, Exception):
                reason = re.sub(r"(?<=://)[^/@\s]*@", "", str(outcome))  # less any password
                self._failures.setdefault(action, reason or type(outcome).__name__)
                return None
            return outcome

        # Back ends share no timeout option, and a daemon thread can be left to hang.
        threading.Thread(target=attempt, daemon=True).start()
        return wait
