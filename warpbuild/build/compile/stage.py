"""Compiles and surveys each source."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...base.errors import BuildError, Problem, merge
from ...model.targets import Target
from ...model.unit import Source, Unit
from ...vendors.compiler import Toolbox
from ..resources import Resources
from .diagnostics import read_log
from .headers import Headers
from .job import Job
from .reasons import History
from .runner import make_job, run_jobs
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


def compile_sources(
    sources: Sequence[Source], root: Path, resources: Resources, headers: Headers | None = None
) -> Compiled:
    """`headers` has the files that an earlier stage has read."""
    headers, toolbox = headers or Headers(), Toolbox(resources.machine)
    history = History(resources.cache, root)
    jobs = [make_job(source, root, toolbox, headers) for source in sources]
    keys = []
    for job in jobs:
        history.note(job, ingredients := job.ingredients())
        keys.append(ingredients.key)
    surveys = [_survey(job) for job in jobs]
    survey_keys = [survey.ingredients().key if survey else "" for survey in surveys]
    pairs = zip([*keys, *survey_keys], [*jobs, *surveys], strict=True)
    results = run_jobs("Compiling", {key: job for key, job in pairs if job}, resources)
    outputs = results.outputs
    history.save()

    findings = {key: read_findings(outputs[key].codes[0]) for key in set(survey_keys) if key}
    surveyed = [(job, findings.get(key, {})) for job, key in zip(jobs, survey_keys, strict=True)]
    if emptied := list(emptied_kernels(surveyed)):
        raise BuildError(emptied)

    objects, warnings = [], []
    for key, (job, found) in zip(keys, surveyed, strict=True):
        unit, output = job.source.unit, outputs[key]
        warnings += read_log(output.log, job.source, root)
        for target, code in zip(unit.target.outputs, output.codes, strict=True):
            driver = job.compiler.least_driver(target, code)
            finished = job.compiler.finish(code)
            objects.append(CodeObject(unit, target, finished, output.log, driver, found))
    reasons = [
        f"{job.source.unit.kernel.name} for {job.compiler.target.spelling}: {history.reason(job)}"
        for job in results.ran
        if not job.compiler.only_reads
    ]
    return Compiled(
        objects=tuple(objects),
        warnings=tuple(merge(warnings)),
        headers=tuple(sorted(headers.contents)),
        absent_headers=tuple(sorted(headers.absent)),
        reasons=tuple(reasons),
        notices=tuple(results.notices),
    )


def _survey(job: Job) -> Job | None:
    survey = Survey(job.source, job.compiler.toolbox, job.headers.values())
    is_needed = job.source.unit.kernel.size_checks or survey.names_a_target
    return replace(job, compiler=survey) if is_needed else None
