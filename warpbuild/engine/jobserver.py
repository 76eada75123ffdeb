"""A client of Make's jobserver: one job is free, and each further one needs a byte from a pipe."""

from __future__ import annotations

import os
import re
import select
import stat
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress

__all__ = ["Jobserver"]

_POLL_MILLISECONDS = 20


class Jobserver:
    """Outside Make, or where Make has closed the pipe, every job may start at once."""

    def __init__(self) -> None:
        # Variables given to Make follow ` -- `.
        flags = f" {os.environ.get('MAKEFLAGS', '')}".partition(" -- ")[0]
        counts = re.findall(r" -j([1-9]\d*)", flags)
        self.most_jobs = int(counts[-1]) if counts else None
        addresses = re.findall(r"--jobserver-(?:auth|fds)=(\S+)", flags)
        self._pipe = _open_pipe(addresses[-1]) if addresses else None
        self._free_job = threading.Lock()
        self._cancelled = False

    @contextmanager
    def slot(self) -> Iterator[None]:
        if self._pipe is None:
            yield
            return
        token = self._wait(self._pipe)
        try:
            yield
        finally:
            if token:
                os.write(self._pipe, token)
            else:
                self._free_job.release()

    def cancel(self) -> None:
        """Ends every wait for a slot."""
        self._cancelled = True

    def close(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)

    def _wait(self, pipe: int) -> bytes:
        readable = select.poll()
        readable.register(pipe, select.POLLIN)
        while not self._cancelled:
            if self._free_job.acquire(blocking=False):
                return b""
            with suppress(BlockingIOError):
                return os.read(pipe, 1)
            readable.poll(_POLL_MILLISECONDS)
        raise CancelledError


def _open_pipe(address: str) -> int | None:
    if match := re.fullmatch(r"(\d+),(\d+)", address):
        ends = [f"/proc/self/fd/{number}" for number in match.groups()]
    elif address.startswith("fifo:"):
        ends = [address.removeprefix("fifo:")] * 2
    else:
        return None
    with suppress(OSError):
        reader, writer = map(os.stat, ends)
        # For a recipe with no `+` Make closes these, and the numbers may since mean other files.
        if stat.S_ISFIFO(reader.st_mode) and os.path.samestat(reader, writer):
            # Opened anew, or Make's own reads would stop blocking too.
            return os.open(ends[0], os.O_RDWR | os.O_NONBLOCK)
    return None
