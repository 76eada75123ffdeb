"""Lets `kill` end a build as Ctrl-C does. By default it would leave the compilers running."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["unwind_when_terminated"]


@contextmanager
def unwind_when_terminated() -> Iterator[None]:
    def unwind(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    # A signal that is ignored, as under nohup, stays so. Only the main thread may take one.
    numbers = (signal.SIGTERM, signal.SIGHUP)
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    taken = taken if threading.current_thread() is threading.main_thread() else []
    for number in taken:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
