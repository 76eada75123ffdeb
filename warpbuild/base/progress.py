"""Shows how far a long stage has come: as a bar on a terminal, and otherwise as plain lines."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

__all__ = ["progress"]

_FIRST_LINE_SECONDS, _LINE_SECONDS = 3.0, 10.0  # so a quick stage says nothing

Advance = Callable[[], None]


def progress(title: str, total: int) -> AbstractContextManager[Advance]:
    return (_bar if sys.stderr.isatty() else _lines)(title, total)


@contextmanager
def _bar(title: str, total: int) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console, shares_terminal = Console(stderr=True), sys.stdout.isatty()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=shares_terminal
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)


@contextmanager
def _lines(title: str, total: int) -> Iterator[Advance]:
    start, finished, done = time.monotonic(), threading.Event(), 0

    def advance() -> None:
        nonlocal done
        done += 1

    def report() -> None:
        wait = _FIRST_LINE_SECONDS
        while not finished.wait(wait):
            sys.stderr.write(f"{title}: {done} of {total} done, {time.monotonic() - start:.0f} s\n")
            wait = _LINE_SECONDS

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield advance
    finally:
        finished.set()
        thread.join()
