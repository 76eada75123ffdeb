"""Decides which simulators stand for a project's targets, and finds what none of them can run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..base.errors import BuildError, Location, Problem, merge
from ..base.text import decode, encode
from ..build.compile import compile_sources
from ..build.compile.headers import Headers
from ..build.cut import cut
from ..build.plan import plan
from ..build.render import render
from ..build.resources import Resources
from ..engine.workers import Workers
from ..model.spec import Kernel, Project
from ..model.targets import Target, parse_target
from ..model.unit import Source, Unit

__all__ = ["Configurations", "choose_configurations", "keep_simulable", "simulators_for"]

_BOTH_WIDTHS = ("sim32", "sim64")
_VENDOR_CONDITION = re.compile(
    r"\s*#\s*(?:el)?if(?:n?def)?\b.*?\b(WB_NVIDIA|WB_AMD|__CUDA_ARCH\w+|__HIP\w+|__AMDGCN\w+|__gfx\w+)"
)


@dataclass(frozen=True)
class Configurations:
    sources: tuple[Source, ...]  # for each kernel, one for each distinct configuration
    twins: dict[tuple[str, str], list[Target]]  # by kernel and simulator: the GPUs it stands for
    notes: tuple[Problem, ...]

    def covers(self, kernel: str, simulator: str) -> bool:
        """Whether this simulator, or one that behaves alike, runs the kernel."""
        units = (source.unit for source in self.sources if source.unit.kernel.name == kernel)
        return any(
            simulator in (unit.target.name, *(f"sim:{gpu.name}" for gpu in self.twins_of(unit)))
            for unit in units
        )

    def twins_of(self, unit: Unit) -> list[Target]:
        return self.twins[unit.kernel.name, unit.target.name]


def simulators_for(project: Project) -> list[Target]:
    """Both widths, and a stand-in for each of the project's GPUs."""
    stand_ins = (
        target if target.is_simulator else replace(target, with_ptx=False, stands_in=True)
        for target in project.targets
    )
    targets = dict.fromkeys([*map(parse_target, _BOTH_WIDTHS), *stand_ins])
    return [replace(target, checked=True) for target in targets]


def choose_configurations(project: Project) -> Configurations:
    listed = {target.name for target in project.targets}
    chosen: dict[object, Source] = {}
    twins: dict[tuple[str, str], list[Target]] = {}
    problems: list[Problem] = []
    for kernel in project.kernels:
        for target in simulators_for(project):
            try:
                units = plan(replace(project, kernels=(kernel,), targets=(target,)))
                sources = render([unit for unit in units if unit.variants], project.root)
            except BuildError as error:
                # Constants need no value for a simulator that the project does not list.
                problems += error.problems if target.stands_in or target.name in listed else []
                continue
            for source in sources:
                first = chosen.setdefault(_what_matters(source), source).unit.target
                gpus = twins.setdefault((kernel.name, first.name), [])
                gpus += [replace(target.real, checked=False)] if target.stands_in else []
    if problems:
        raise BuildError(problems)
    notes = merge(_vendor_conditions(list(chosen.values()), project.root))
    return Configurations(tuple(chosen.values()), twins, tuple(notes))


def _what_matters(source: Source) -> object:
    """Two units that agree in this behave alike in every call."""
    unit = source.unit
    rules = [rule for case in unit.kernel.cases for rule in case.run_time_rules()]
    read = {name for rule in rules for name in rule.dependencies()}
    if "device.max_shared_bytes" in read or _has_dynamic_shared_memory(unit.kernel):
        read.add("target.max_shared_bytes")
    values = tuple(
        (variant.label, *(variant.values.get(name) for name in sorted(read)))
        for variant in unit.variants
    )
    vendor = unit.target.real.vendor
    macros = [flag for flag in unit.kernel.flags[vendor] if flag.startswith(("-D", "-U"))]
    return unit.kernel.name, source.without_target_name, values, tuple(macros)


def _has_dynamic_shared_memory(kernel: Kernel) -> bool:
    return any(step.shared for case in kernel.cases for step in case.steps)


def _vendor_conditions(sources: Sequence[Source], root: Path) -> Iterator[Problem]:
    headers, files = Headers(), set[Path]()
    for source in sources:
        text = encode(source.text)
        files |= {
            *source.templates,
            *headers.reachable(text, root, source.unit.kernel.include_dirs),
        }
    for path in sorted(files):
        for number, line in enumerate(decode(path.read_bytes()).split("\n"), 1):
            if match := _VENDOR_CONDITION.match(line):
                cause = f"no simulator runs the code for {match[1]}; --device does, on such a GPU"
                yield Problem(cause, Location(path, number), severity="note")


def keep_simulable(project: Project, chosen: Configurations, jobs: int | None) -> Configurations:
    """Drops each unit whose code compiles for a GPU but not for the host. Other errors stand."""
    if not _errors(chosen.sources, project.root, jobs):
        return chosen
    errors = [_errors([source], project.root, jobs) for source in chosen.sources]
    kept = [source for source, found in zip(chosen.sources, errors, strict=True) if not found]
    listed = {target.name for target in project.targets}
    notes: list[Problem] = []
    problems: list[Problem] = []
    for source, found in zip(chosen.sources, errors, strict=True):
        unit = source.unit
        if not found:
            continue
        gpus = chosen.twins_of(unit)
        # A kernel that compiles only at the other width has the very bug that this looks for.
        witnesses = gpus or _witnesses_for_width(project, unit, kept)
        if unit.target.name in listed or not witnesses:
            problems += found
        elif real_errors := _errors_on(project, unit.kernel, witnesses[0], jobs):
            problems += real_errors
        else:
            names = tuple(target.name for target in gpus or [unit.target])
            cause = f"{unit.kernel.name} cannot be simulated: {found[0].cause}"
            notes.append(Problem(cause, found[0].at, targets=names, severity="note"))
    if problems:
        raise BuildError(problems)
    return replace(chosen, sources=tuple(kept), notes=(*chosen.notes, *merge(notes)))


def _witnesses_for_width(project: Project, unit: Unit, kept: Sequence[Source]) -> list[Target]:
    gpus = [target for target in project.targets if not target.is_simulator]
    others = [source.unit for source in kept if source.unit.kernel is unit.kernel]
    if any(not other.target.stands_in for other in others):
        return [target for target in gpus if target.warp_size == unit.target.warp_size]
    return gpus


def _errors_on(project: Project, kernel: Kernel, gpu: Target, jobs: int | None) -> list[Problem]:
    units = plan(replace(project, kernels=(kernel,), targets=(gpu,)))
    sources = render([unit for unit in units if unit.variants], project.root)
    return _errors(sources, project.root, jobs)


def _errors(sources: Sequence[Source], root: Path, jobs: int | None) -> list[Problem]:
    try:
        resources = Resources(Workers(jobs))
        compile_sources(cut(sources, root, resources)[0], root, resources)
    except BuildError as error:
        return error.problems
    return []
