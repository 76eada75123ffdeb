"""Compiles and surveys each source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...base.errors import BuildError, Problem, merge
from ...model.targets import Target
from ...model.unit import Source, Unit
from ...vendors.compiler import Toolbox
from ..resources import Resources
from .diagnostics import read_log
from .families import compile_in_families
from .headers import Headers
from .job import Job, Output
from .parts import has_shared_variable, split
from .reasons import History
from .runner import Results, make_job
from .survey import Findings, Survey, emptied_kernels, read_findings

__all__ = ["CodeObject", "Compiled", "Part", "compile_sources"]


@dataclass(frozen=True)
class Part:
    unit: Unit  # with only this part's variants
    code: bytes
    log: str


@dataclass(frozen=True)
class CodeObject:
    unit: Unit
    target: Target  # `sm_120+ptx` gives one for sm_120, and one for compute_120
    parts: tuple[Part, ...]
    least_driver: str
    findings: Mapping[str, Findings]  # by entry; none if the unit needed no survey

    @property
    def code(self) -> bytes:
        return b"".join(part.code for part in self.parts)


@dataclass(frozen=True)
class Compiled:
    objects: tuple[CodeObject, ...]
    warnings: tuple[Problem, ...]
    headers: tuple[Path, ...]
    absent_headers: tuple[Path, ...]  # where a new file would have been read
    reasons: tuple[str, ...]  # one for each unit that was not wholly in a cache
    notices: tuple[Problem, ...]  # about the cluster, and so not about the sources
    rejected: Mapping[str, Problem]  # by the variant's symbol


@dataclass(frozen=True)
class _Done:
    job: Job
    output: Output
    findings: Mapping[str, Findings]


def compile_sources(
    sources: Sequence[Source],
    root: Path,
    resources: Resources,
    headers: Headers | None = None,
    sift: bool = False,
) -> Compiled:
    """`headers` has the files that an earlier stage has read.

    With `sift`, each variant is compiled alone, and a tuned one that fails is only left out.
    """
    stage = _Stage(root, resources, headers or Headers(), sift)
    done = stage.compile([split(source, singly=sift) for source in sources])
    tied = [
        index
        for index, parts in enumerate(done)
        if len(parts) > 1 and not sift
        if any(has_shared_variable(one.output) for one in parts)
    ]
    for index, whole in zip(tied, stage.compile([[sources[i]] for i in tied]), strict=True):
        done[index] = whole
    stage.history.save()
    everything = [one for parts in done for one in parts]
    if emptied := list(emptied_kernels([(one.job, one.findings) for one in everything])):
        raise BuildError(emptied)

    objects = (_objects(source.unit, parts) for source, parts in zip(sources, done, strict=True))
    logs = (read_log(one.output.log, one.job.source, root) for one in everything)
    return Compiled(
        objects=tuple(code for own in objects for code in own),
        warnings=tuple(merge(problem for problems in logs for problem in problems)),
        headers=tuple(sorted(stage.headers.contents)),
        absent_headers=tuple(sorted(stage.headers.absent)),
        reasons=stage.reasons(),
        notices=tuple(merge(stage.results.notices)),
        rejected=stage.rejected,
    )


class _Stage:
    def __init__(self, root: Path, resources: Resources, headers: Headers, sift: bool) -> None:
        self._root, self._resources, self._sift = root, resources, sift
        self._toolbox = Toolbox(resources.machine)
        self.headers = headers
        self.history = History(resources.cache, root)
        self.results = Results()
        self.rejected: dict[str, Problem] = {}

    def compile(self, units: Sequence[Sequence[Source]]) -> list[list[_Done]]:
        """Takes the parts of each unit."""
        owners = [index for index, parts in enumerate(units) for _ in parts]
        sources = (part for parts in units for part in parts)
        jobs = [make_job(source, self._root, self._toolbox, self.headers) for source in sources]
        surveys = {index: survey for index, job in enumerate(jobs) if (survey := _survey(job))}
        results = self.results
        ran = compile_in_families([*jobs, *surveys.values()], self._resources, results)
        survey_keys = {i: key for i, (_, key) in zip(surveys, ran[len(jobs) :], strict=True)}
        excused = self._sift_out(ran[: len(jobs)], survey_keys) if self._sift else set()
        results.raise_failures(key for _, key in ran if key not in excused)
        read = set(survey_keys.values()) - results.failures.keys()
        findings = {key: read_findings(results.outputs[key].codes[0]) for key in read}
        done: list[list[_Done]] = [[] for _ in units]
        for index, (owner, (job, key)) in enumerate(zip(owners, ran, strict=False)):
            self.history.note(job, job.ingredients())
            if key not in excused:
                found = findings.get(survey_keys.get(index, ""), {})
                done[owner].append(_Done(job, results.outputs[key], found))
        return done

    def _sift_out(self, ran: Sequence[tuple[Job, str]], surveys: Mapping[int, str]) -> set[str]:
        """Returns the keys of the jobs that it rejects."""
        excused: set[str] = set()
        for index, (job, key) in enumerate(ran):
            variant, keys = job.source.unit.variants[0], (key, surveys.get(index, ""))
            problems = [
                p for k in keys if k in self.results.failures for p in self.results.problems(k)
            ]
            if survey := self.results.outputs.get(keys[1]):
                problems += emptied_kernels([(job, read_findings(survey.codes[0]))])
            if variant.setting and problems:
                self.rejected[variant.symbol] = problems[0]
                excused.update(keys)
        return excused

    def reasons(self) -> tuple[str, ...]:
        compiled = {
            f"{job.source.unit.kernel.name} for {job.compiler.target.spelling}": job
            for job in self.results.ran
            if not job.compiler.only_reads
        }
        return tuple(f"{name}: {self.history.reason(job)}" for name, job in compiled.items())


def _objects(whole: Unit, done: Sequence[_Done]) -> Iterator[CodeObject]:
    unit = whole.with_only(variant for one in done for variant in one.job.source.unit.variants)
    findings = {symbol: found for one in done for symbol, found in one.findings.items()}
    for index, target in enumerate(unit.target.outputs):
        codes = [one.output.codes[index] for one in done]
        parts = (
            Part(one.job.source.unit, one.job.compiler.finish(code), one.output.log)
            for one, code in zip(done, codes, strict=True)
        )
        driver = done[0].job.compiler.least_driver(target, codes)
        yield CodeObject(unit, target, tuple(parts), driver, findings)


def _survey(job: Job) -> Job | None:
    survey = Survey(job.source, job.compiler.toolbox, job.headers.values())
    is_needed = job.source.unit.kernel.size_checks or survey.names_a_target
    return replace(job, compiler=survey) if is_needed else None
