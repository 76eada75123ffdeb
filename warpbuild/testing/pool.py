"""Tests kernels side by side, each in a process of its own, since a test is mostly Python."""

from __future__ import annotations

import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from ..base.errors import BuildError, fail
from ..engine.capacity import default_jobs
from ..model.spec import Overrides, Project, load_project
from . import gpu
from .library import Library, load_library
from .verdict import Verdict, verdict_on

__all__ = ["follow_parent", "verdicts"]

_MOST_ON_ONE_GPU = 4  # each takes some of its memory


def verdicts(
    project: Project, library: Library, seed: int, device: gpu.Gpu | None, jobs: int | None
) -> Generator[Verdict, None, None]:
    """In the order of the project's kernels."""
    kernels = project.kernels
    count = min(len(kernels), jobs or default_jobs(), _MOST_ON_ONE_GPU if device else len(kernels))
    if count == 1:
        yield from (verdict_on(kernel, project, library, seed, device) for kernel in kernels)
        return
    work = functools.partial(_verdict, project.file, library.folder, seed, bool(device))
    # Not forked: a test file may have started a framework's threads.
    context = multiprocessing.get_context("spawn")
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, context, follow_parent) as pool:
        try:
            yield from pool.map(work, [str(kernel.name) for kernel in kernels])
        except BrokenProcessPool:
            remedy = "Test with -j 1, to see which kernel or test file ends it."
            raise fail("a process ended while it was testing a kernel", remedy=remedy) from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def follow_parent() -> None:
    def end_with_it() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()


_library = functools.cache(load_library)


def _verdict(file: Path, built: Path, seed: int, on_gpu: bool, name: str) -> Verdict:
    try:
        project = load_project(file, Overrides(kernels=[name]))
        library, device = _library(built), gpu.find_gpu() if on_gpu else None
    except BuildError as error:
        return Verdict(name, "failed", f"{name}: failed", tuple(error.problems))
    return verdict_on(project.kernels[0], project, library, seed, device)
