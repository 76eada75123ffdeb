"""Looks each source up in the caches, and has the rest compiled, here or on a cluster."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...base.errors import BuildError, Problem, merge
from ...base.text import encode
from ...model.targets import Target
from ...model.unit import Source, Unit
from ...vendors import vendor_of
from ...vendors.compiler import Toolbox
from ..resources import Resources
from .cluster import compile_on_cluster
from .diagnostics import read_log
from .headers import Headers, flags_as_source
from .job import Failure, Job, Output
from .reasons import History
from .survey import Findings, Survey, emptied_kernels, read_findings

__all__ = ["CodeObject", "Compiled", "compile_sources"]


@dataclass(frozen=True)
class CodeObject:
    unit: Unit
    target: Target  # `sm_120+ptx` gives one for sm_120, and one for compute_120
    code: bytes
    log: str
    least_driver: str
    findings: Mapping[str, Findings]  # by entry; none if the unit needed no survey


@dataclass(frozen=True)
class Compiled:
    objects: tuple[CodeObject, ...]
    warnings: tuple[Problem, ...]
    headers: tuple[Path, ...]
    absent_headers: tuple[Path, ...]  # where a new file would have been read
    reasons: tuple[str, ...]  # one for each compilation
    notices: tuple[Problem, ...]  # about the cluster, and so not about the sources


def compile_sources(sources: Sequence[Source], root: Path, resources: Resources) -> Compiled:
    cache, scheduler, toolbox = resources.cache, resources.scheduler, Toolbox(resources.machine)
    headers, history = Headers(), History(cache, root)
    jobs = [_job(source, root, toolbox, headers) for source in sources]
    keys = []
    for job in jobs:
        history.note(job, ingredients := job.ingredients())
        keys.append(ingredients.key)
    surveys = [_survey(job) for job in jobs]
    survey_keys = [survey.ingredients().key if survey else "" for survey in surveys]
    pairs = zip([*keys, *survey_keys], [*jobs, *surveys], strict=True)
    wanted = {key: job for key, job in pairs if job}
    outputs = {key: output for key in wanted if (output := cache.get(key, Output))}
    cache.fetch(absent := [key for key in wanted if key not in outputs])
    outputs |= {key: output for key in absent if (output := cache.get(key, Output))}
    missing = {key: job for key, job in wanted.items() if key not in outputs}
    failures: dict[str, Failure] = {}

    def keep(key: str, outcome: Output | Failure) -> None:
        if isinstance(outcome, Failure):
            failures[key] = outcome
        else:
            outputs[key] = outcome
            cache.put(key, outcome, share=True)

    remote = {key: job for key, job in missing.items() if scheduler and job.is_portable}
    notices = compile_on_cluster(scheduler, remote, keep) if scheduler and remote else []
    # The longest first, so that no core idles at the end.
    local = [key for key in missing if key not in remote]
    local.sort(key=lambda key: (_is_survey(missing[key]), -len(missing[key].source.text)))
    resources.workers.map("Compiling", lambda key: keep(key, missing[key].run()), local)
    if failures:
        failed = [(job, failures[key]) for key, job in missing.items() if key in failures]
        # What stops a compiler may stop the survey too, and is reported once.
        failed = [pair for pair in failed if not _is_survey(pair[0])] or failed
        raise BuildError(problem for pair in failed for problem in _problems(*pair))
    history.save()

    findings = {key: read_findings(outputs[key].codes[0]) for key in set(survey_keys) if key}
    surveyed = [(job, findings.get(key, {})) for job, key in zip(jobs, survey_keys, strict=True)]
    if emptied := list(emptied_kernels(surveyed)):
        raise BuildError(emptied)

    objects, warnings = [], []
    for key, (job, found) in zip(keys, surveyed, strict=True):
        unit, output = job.source.unit, outputs[key]
        warnings += read_log(output.log, unit, root)
        for target, code in zip(unit.target.outputs, output.codes, strict=True):
            driver = job.compiler.least_driver(target, code)
            finished = job.compiler.finish(code)
            objects.append(CodeObject(unit, target, finished, output.log, driver, found))
    reasons = [
        f"{job.source.unit.kernel.name} for {job.compiler.target.spelling}: {history.reason(job)}"
        for job in missing.values()
        if not _is_survey(job)
    ]
    return Compiled(
        objects=tuple(objects),
        warnings=tuple(merge(warnings)),
        headers=tuple(sorted(headers.contents)),
        absent_headers=tuple(sorted(headers.absent)),
        reasons=tuple(reasons),
        notices=tuple(notices),
    )


def _job(source: Source, root: Path, toolbox: Toolbox, headers: Headers) -> Job:
    kernel = source.unit.kernel
    text = flags_as_source(kernel.flags[source.unit.target.vendor]) + encode(source.text)
    paths = headers.reachable(text, root, kernel.include_dirs)
    return Job(
        source,
        vendor_of(source.unit.target).compiler(source.unit, toolbox),
        root,
        {os.path.relpath(path, root): headers.contents[path] for path in paths},
        [*(os.path.relpath(folder, root) for folder in kernel.include_dirs), "."],
        is_portable=headers.absolute.isdisjoint(paths),
    )


def _survey(job: Job) -> Job | None:
    survey = Survey(job.source, job.compiler.toolbox, job.headers.values())
    is_needed = job.source.unit.kernel.size_checks or survey.names_a_target
    return replace(job, compiler=survey) if is_needed else None


def _is_survey(job: Job) -> bool:
    return isinstance(job.compiler, Survey)


def _problems(job: Job, failure: Failure) -> list[Problem]:
    problems = read_log(failure.log, job.source.unit, job.root)
    explained = any(problem.severity == "error" for problem in problems)
    return problems if explained else failure.problems
