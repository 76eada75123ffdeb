"""Tells which simulators would run the same code, by the same rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ..base.errors import BuildError, Location, Problem
from ..base.text import decode
from ..build.compile import compile_sources
from ..build.compile.headers import Headers
from ..build.compile.job import Job
from ..build.compile.runner import make_job, run_jobs
from ..build.cut import cut
from ..build.resources import Resources
from ..model.unit import Imitation, Source, Unit
from ..vendors import SIMULATOR, vendor_of
from ..vendors.compiler import Toolbox
from .likeness import conditions_in, macros_may_differ

__all__ = ["Form", "compile_errors", "forms_of", "imitating"]

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Form:
    source: Source
    key: object  # two that agree in this behave alike in every call
    depends_on_macros: bool = True
    doubt: Problem | None = None  # a condition that the real compiler may decide otherwise

    @property
    def unit(self) -> Unit:
        return self.source.unit


def imitating(source: Source, imitation: Imitation) -> Source:
    return replace(source, unit=replace(source.unit, imitation=imitation))


def forms_of(sources: Sequence[Source], root: Path, resources: Resources) -> list[Form]:
    def read(some: Sequence[Source]) -> list[Form]:
        excerpts, headers, _ = cut(some, root, resources)
        jobs = [_preprocessing(source, root, resources, headers) for source in excerpts]
        keys = [job.ingredients().key if job else "" for job in jobs]
        wanted = {key: job for key, job in zip(keys, jobs, strict=True) if job}
        outputs = run_jobs("Comparing targets", wanted, resources).outputs
        return [
            Form(
                source if job else imitating(source, Imitation.NONE),
                (_rules(source.unit), outputs[key].codes[0] if job else source.without_target_name),
                bool(job),
                _doubt(job) if job else None,
            )
            for source, job, key in zip(some, jobs, keys, strict=True)
        ]

    # One that cannot be read is like no other, and compiling it will tell why.
    found = zip(sources, _each(read, sources), strict=True)
    return [Form(source, object()) if isinstance(one, BuildError) else one for source, one in found]


def compile_errors(
    sources: Sequence[Source], root: Path, resources: Resources
) -> list[list[Problem]]:
    def compile_all(some: Sequence[Source]) -> list[None]:
        compile_sources(cut(some, root, resources)[0], root, resources)
        return [None] * len(some)

    return [error.problems if error else [] for error in _each(compile_all, sources)]


def _each(
    work: Callable[[Sequence[Source]], list[_Result]], sources: Sequence[Source]
) -> list[_Result | BuildError]:
    """All at once, for speed. If that fails, the cache makes it cheap to find out which did."""
    try:
        return [*work(sources)]
    except BuildError as error:
        if len(sources) == 1:
            return [error]
    return [result for source in sources for result in _each(work, [source])]


def _preprocessing(
    source: Source, root: Path, resources: Resources, headers: Headers
) -> Job | None:
    toolbox, kernel = Toolbox(resources.machine), source.unit.kernel
    job = make_job(source, root, toolbox, headers)
    texts = [source.text.partition("<wb/device.h>")[2], *map(decode, job.headers.values())]
    if not kernel.sources and not macros_may_differ(kernel, texts):
        return None
    return replace(job, compiler=SIMULATOR.preprocessor(source.unit, toolbox))


def _doubt(job: Job) -> Problem | None:
    """Conditions in `sources` are no matter, since the cut has decided them as the target would."""
    target = job.source.unit.target
    words = vendor_of(target.real).compiler_words if target.stands_in else ()
    for path in (*job.source.templates, *job.paths):
        for line, condition in conditions_in(decode(path.read_bytes())):
            if word := next((word for word in words if word in condition), ""):
                cause = f"a simulator cannot answer {word} as the target's compiler does"
                return Problem(cause, Location(path, line))
    return None


def _rules(unit: Unit) -> object:
    cases = unit.kernel.cases
    read = {
        name for case in cases for rule in case.run_time_rules() for name in rule.dependencies()
    }
    if "device.max_shared_bytes" in read or any(s.shared for case in cases for s in case.steps):
        read.add("target.max_shared_bytes")
    values = tuple(
        (variant.label, *(variant.values.get(name) for name in sorted(read)))
        for variant in unit.rows
    )
    tuned = tuple((rule.condition.text, rule.winner.label) for rule in unit.rules)
    return unit.kernel.name, unit.target.warp_size, values, tuned
