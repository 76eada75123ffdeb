"""Runs jobs in parallel, behind a progress bar. Each job spends its time in a subprocess."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from .errors import BuildError, Problem

__all__ = ["Workers"]

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # all of the cores that this process may use, by default

    def map(
        self, title: str, run: Callable[[_Job], _Result], jobs: Sequence[_Job]
    ) -> list[_Result]:
        """Results in the order of `jobs`. All of them run, so that faults are reported together."""
        if not jobs:
            return []
        pool = ThreadPoolExecutor(self.jobs or len(os.sched_getaffinity(0)))
        try:
            futures = [pool.submit(run, job) for job in jobs]
            with _progress(title, len(jobs)) as advance:
                for _ in as_completed(futures):
                    advance()
        finally:
            pool.shutdown(cancel_futures=True)
        problems: list[Problem] = []
        for future in futures:
            if isinstance(error := future.exception(), BuildError):
                problems += error.problems
        if problems:
            raise BuildError(problems)
        return [future.result() for future in futures]


@contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import console, progress

    columns = (
        title,
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)
