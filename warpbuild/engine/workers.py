"""Runs jobs in parallel, behind a progress bar. Each job spends its time in a subprocess."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from ..base.errors import BuildError, Problem
from ..base.process import tools_stopped
from ..base.progress import progress
from .capacity import default_jobs
from .jobserver import Jobserver

__all__ = ["Workers", "meanwhile"]

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
# Python misses a signal that comes just before it waits, or to another thread, until it wakes.
_WAKE_SECONDS = 0.1


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # as many as the cores and memory allow, by default

    def map(
        self, title: str, run: Callable[[_Job], _Result], jobs: Sequence[_Job]
    ) -> list[_Result]:
        """Results in the order of `jobs`. All of them run, so that faults are reported together."""
        if not jobs:
            return []
        make = Jobserver()
        count = self.jobs or default_jobs()
        # An interrupted pool loses track of the thread that it was starting, so jobs hold back.
        submitted: Future[None] = Future()

        def run_in_turn(job: _Job) -> _Result:
            submitted.result()
            with make.slot():
                return run(job)

        with closing(make), ThreadPoolExecutor(min(count, make.most_jobs or count)) as pool:
            try:
                futures = [pool.submit(run_in_turn, job) for job in jobs]
                submitted.set_result(None)
                with progress(title, len(jobs)) as advance:
                    pending = set(futures)
                    while pending:
                        done, pending = wait(pending, _WAKE_SECONDS)
                        for _ in done:
                            advance()
            except BaseException:
                submitted.cancel()
                make.cancel()
                with tools_stopped():
                    pool.shutdown(cancel_futures=True)
                raise
        problems: list[Problem] = []
        for future in futures:
            if isinstance(error := future.exception(), BuildError):
                problems += error.problems
        if problems:
            raise BuildError(problems)
        return [future.result() for future in futures]


def meanwhile(work: Callable[[], _Result]) -> Future[_Result]:
    """Starts Python work beside the jobs. A build that fails or is interrupted does not wait."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
