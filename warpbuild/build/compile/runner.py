"""Looks each job up in the caches, and has the rest run, here or on a cluster."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...base.errors import BuildError, Location, Problem, fail
from ...base.text import encode
from ...model.unit import Source
from ...vendors import vendor_of
from ...vendors.compiler import Toolbox
from ..resources import Resources
from .cluster import compile_on_cluster
from .diagnostics import read_log
from .headers import Headers, flags_as_source
from .job import Failure, Job, Output

__all__ = ["Results", "make_job", "run_jobs", "try_jobs"]

# What compilers write into their copy of the project's folder.
_OWN_FILES = ("wb_unit.cu", "wb_opening.cu", "wb_survey.cu", "wb_stand_in.h")


@dataclass
class Results:
    outputs: dict[str, Output] = field(default_factory=dict)  # by key, as are the failures
    failures: dict[str, tuple[Job, Failure]] = field(default_factory=dict)
    ran: list[Job] = field(default_factory=list)  # those that were in no cache
    notices: list[Problem] = field(default_factory=list)  # about the cluster

    def problems(self, key: str) -> list[Problem]:
        job, failure = self.failures[key]
        problems = read_log(failure.log, job.source, job.root)
        explained = any(problem.severity == "error" for problem in problems)
        return problems if explained else failure.problems

    def raise_failures(self, order: Iterable[str]) -> None:
        failed = [key for key in order if key in self.failures]
        # What stops a compiler may stop the survey too, and is reported once.
        failed = [key for key in failed if not self.failures[key][0].compiler.only_reads] or failed
        if failed:
            raise BuildError(problem for key in failed for problem in self.problems(key))


def make_job(source: Source, root: Path, toolbox: Toolbox, headers: Headers) -> Job:
    kernel = source.unit.kernel
    text = flags_as_source(kernel.flags[source.unit.target.vendor]) + encode(source.text)
    paths = headers.reachable(text, root, kernel.include_dirs)
    for path in paths:
        if path.name in _OWN_FILES and path.parent == root:
            raise fail(
                "warpbuild compiles a file of its own by this name", Location(path), "Rename it."
            )
    return Job(
        source,
        vendor_of(source.unit.target).compiler(source.unit, toolbox),
        root,
        {os.path.relpath(path, root): headers.contents[path] for path in paths},
        [*(os.path.relpath(folder, root) for folder in kernel.include_dirs), "."],
        is_portable=headers.absolute.isdisjoint(paths),
    )


def run_jobs(title: str, jobs: Mapping[str, Job], resources: Resources) -> Results:
    """`jobs` are by their keys."""
    results = Results()
    try_jobs(title, jobs, resources, results)
    results.raise_failures(jobs)
    return results


def try_jobs(title: str, jobs: Mapping[str, Job], resources: Resources, results: Results) -> None:
    cache, scheduler, outputs = resources.cache, resources.scheduler, results.outputs
    outputs |= {key: output for key in jobs if (output := cache.get(key, Output))}
    cache.fetch(absent := [key for key in jobs if key not in outputs])
    outputs |= {key: output for key in absent if (output := cache.get(key, Output))}
    missing = {key: job for key, job in jobs.items() if key not in outputs}
    results.ran += missing.values()

    def keep(key: str, outcome: Output | Failure) -> None:
        if isinstance(outcome, Failure):
            results.failures[key] = missing[key], outcome
        else:
            outputs[key] = outcome
            cache.put(key, outcome, share=True)

    remote = {key: job for key, job in missing.items() if scheduler and job.is_portable}
    if scheduler and remote:
        results.notices += compile_on_cluster(scheduler, remote, keep)
    # The longest first, so that no core idles at the end.
    local = [key for key in missing if key not in remote]
    local.sort(key=lambda key: (missing[key].compiler.only_reads, -len(missing[key].source.text)))
    resources.workers.map(title, lambda key: keep(key, missing[key].run()), local)
