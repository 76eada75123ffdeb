"""Decides which simulators stand for a project's targets, and finds what none of them can run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..base.errors import BuildError, Problem
from ..base.text import printable
from ..build.plan import plan
from ..build.render import render
from ..build.resources import Resources
from ..engine.workers import Workers
from ..model.manifest import Likeness
from ..model.spec import Kernel, Project
from ..model.targets import Target, parse_target
from ..model.unit import Imitation, Source, Unit
from .forms import Form, compile_errors, forms_of, imitating

__all__ = ["Configurations", "simulators_for"]

_BOTH_WIDTHS = ("sim32", "sim64")


def simulators_for(project: Project) -> list[Target]:
    """Both widths, and a stand-in for each of the project's GPUs."""
    stand_ins = (
        target if target.is_simulator else replace(target, with_ptx=False, stands_in=True)
        for target in project.targets
    )
    targets = dict.fromkeys([*map(parse_target, _BOTH_WIDTHS), *stand_ins])
    return [replace(target, checked=True) for target in targets]


class Configurations:
    """Of the simulators on which a kernel is alike, the first runs for all."""

    def __init__(self, project: Project, jobs: int | None) -> None:
        self._project = project
        self._resources = Resources(Workers(jobs))
        self._listed = {target.name for target in project.targets}
        self._leaders: dict[object, Form] = {}
        self._errors: dict[Form, list[Problem]] = {}  # of each leader that has been compiled
        self._forms = self._read(self._render())
        self._fallbacks: list[Form] = []
        self.likenesses: dict[str, list[Likeness]] = {kernel.name: [] for kernel in project.kernels}

    def distinct_simulators(self) -> list[str]:
        """Before anything is compiled."""
        return list(dict.fromkeys(form.unit.target.name for form in self._leaders.values()))

    def compile(self, every_width: bool) -> list[Unit]:
        """The units to run. Code that compiles only for a GPU is left out; other errors stand."""
        exact = [form for form in self._forms if form.unit.target.stands_in]
        generic = [form for form in self._forms if not form.unit.target.stands_in]
        self._compile([*exact, *(f for f in generic if every_width or not f.depends_on_macros)])
        # Without the vendor's guard, its constants and rules can still be tested.
        failed = [form for form in exact if self._errors_of(form) and form.depends_on_macros]
        self._fallbacks = self._read(imitating(f.source, Imitation.PREDEFINED) for f in failed)
        self._compile(self._fallbacks)
        # Where a GPU's macros matter, a simulator that lacks them runs code that no card does.
        covered = set(map(_width_of, filter(self._runs, [*exact, *self._fallbacks])))
        self._compile([form for form in generic if _width_of(form) not in covered])
        self._refuse_real_errors(exact, generic)
        self._record_likenesses(exact)
        return [form.unit for form, errors in self._errors.items() if not errors]

    def runnable_units(self) -> list[Unit]:
        """Those that the compiled ones stand for, as well."""
        return [form.unit for form in (*self._forms, *self._fallbacks) if self._runs(form)]

    def _render(self) -> list[Source]:
        sources: list[Source] = []
        problems: list[Problem] = []
        for kernel in self._project.kernels:
            for target in simulators_for(self._project):
                try:
                    sources += self._sources(kernel, target)
                except BuildError as error:
                    # Constants need no value for a simulator that the project does not list.
                    is_wanted = target.stands_in or target.name in self._listed
                    problems += error.problems if is_wanted else []
        if problems:
            raise BuildError(problems)
        return sources

    def _sources(self, kernel: Kernel, target: Target) -> list[Source]:
        units = plan(replace(self._project, kernels=(kernel,), targets=(target,)))
        sources = render([unit for unit in units if unit.variants], self._project.root)
        return [imitating(one, Imitation.EXACT) if target.stands_in else one for one in sources]

    def _read(self, sources: Iterable[Source]) -> list[Form]:
        forms = forms_of(list(sources), self._project.root, self._resources)
        for form in forms:
            self._leaders.setdefault(form.key, form)
        return forms

    def _compile(self, forms: Iterable[Form]) -> None:
        leaders = dict.fromkeys(self._leaders[form.key] for form in forms)
        new = [form for form in leaders if form not in self._errors]
        errors = compile_errors([form.source for form in new], self._project.root, self._resources)
        self._errors.update(zip(new, errors, strict=True))

    def _errors_of(self, form: Form) -> list[Problem]:
        return self._errors.get(self._leaders[form.key], [])

    def _runs(self, form: Form) -> bool:
        return self._errors.get(self._leaders[form.key]) == []

    def _refuse_real_errors(self, exact: Sequence[Form], generic: Sequence[Form]) -> None:
        """An error on a simulator is excused only if a GPU's own compiler takes the code."""
        problems: list[Problem] = []
        witnesses: dict[object, Form] = {}
        for form in filter(self._errors_of, exact):
            witnesses.setdefault(form.key, form)
        for form in filter(self._errors_of, generic):
            own = [other for other in (*exact, *generic) if other.unit.kernel is form.unit.kernel]
            gpus = [other for other in own if other.unit.target.stands_in]
            # A kernel that compiles only at the other width has the very bug that this looks for.
            if any(self._runs(other) and other not in gpus for other in own):
                gpus = [other for other in gpus if _width_of(other) == _width_of(form)]
            if form.unit.target.name in self._listed or not gpus:
                problems += self._errors_of(form)
        real = [
            source
            for unit in (form.unit for form in witnesses.values())
            for source in self._sources(unit.kernel, replace(unit.target.real, checked=False))
        ]
        for errors in compile_errors(real, self._project.root, self._resources):
            problems += errors
        if problems:
            raise BuildError(problems)

    def _record_likenesses(self, exact: Sequence[Form]) -> None:
        groups: dict[object, Likeness] = {}
        for form in exact:
            obstacles = [
                p for p in (*self._errors_of(form), form.doubt) if p and p.severity == "error"
            ]
            # No card runs a doubted condition as another does.
            key = form.key if not form.doubt else object()
            if key not in groups:
                simulator = self._leaders[form.key].unit.target.name
                groups[key] = (
                    self._obstructed(obstacles[0]) if obstacles else Likeness([], simulator)
                )
                self.likenesses[form.unit.kernel.name].append(groups[key])
            groups[key].targets.append(form.unit.target.real.name)

    def _obstructed(self, problem: Problem) -> Likeness:
        obstacle = printable(f"On a simulator: {problem.cause}")
        if not problem.at:
            return Likeness([], obstacle=obstacle)
        file = printable(os.path.relpath(problem.at.path, self._project.root))
        return Likeness([], obstacle=obstacle, file=file, line=problem.at.line)


def _width_of(form: Form) -> tuple[str, int]:
    return form.unit.kernel.name, form.unit.target.warp_size
