"""Stage 2: decides which variants exist for each target, and which of them tuning prefers."""

from __future__ import annotations

import bisect
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..base.errors import BuildError, Problem, fail, location_of
from ..model.spec import Kernel, Project
from ..model.spec.types import Tuning
from ..model.targets import Target
from ..model.unit import Preference, Unit, Variant
from .fingerprints import Fingerprints, joint_fingerprint
from .variants import Variants, combinations

__all__ = ["plan", "with_tuned"]


def plan(project: Project) -> list[Unit]:
    """A unit for each kernel and target. One whose `build_if` never holds has no variants."""
    problems: list[Problem] = []
    units = [
        _unit(kernel, target, project.root, problems)
        for kernel in project.kernels
        for target in project.targets
    ]
    if problems:
        raise BuildError(problems)
    return units


def with_tuned(unit: Unit, variants: Iterable[Variant]) -> Unit:
    tuned = {variant.label: variant for variant in variants}
    compiled: dict[str, Variant] = {}
    for variant in (*unit.variants, *tuned.values()):
        compiled.setdefault(variant.symbol, variant)
    return replace(unit, variants=tuple(compiled.values()), tuned=tuple(tuned.values()))


def _unit(kernel: Kernel, target: Target, root: Path, problems: list[Problem]) -> Unit:
    variants, plain = Variants(kernel, target), []
    for case in kernel.cases:
        for axes in combinations(case.axes):
            try:
                plain.append(variants.make(case, axes, {}))
            except BuildError as error:
                problems += error.problems
    unit = Unit(kernel, target, tuple(filter(None, plain)))
    if not (tuning := kernel.tunings.get(target.processor.name)):
        return unit
    try:
        return _follow(tuning, unit, variants, root)
    except BuildError as error:
        return replace(unit, unused_tuning=_warning(error.problems[0], unit, tuning))


def _follow(tuning: Tuning, unit: Unit, variants: Variants, root: Path) -> Unit:
    """A winner was checked only as the code was then, so any change of that sets all aside."""
    if tuning.misfit:
        raise BuildError([tuning.misfit])
    ranks = [
        variants.rank(one.case, {a.name: one.values[a.name] for a in one.case.axes})
        for one in unit.variants
    ]
    rules = []
    for rule in tuning.rules:
        if not (winner := variants.make(rule.case, rule.axes, rule.setting)):
            raise fail("`build_if` leaves out this rule's variant", rule.condition.text)
        earlier = bisect.bisect_left(ranks, variants.rank(rule.case, rule.axes))
        siblings = tuple(variants.siblings(rule.case, rule.axes, rule.setting))
        rules.append(Preference(rule.condition, winner, earlier, siblings))
    winners = [rule.winner for rule in rules]
    now = set(map(Fingerprints(unit, root).of, winners))
    if not now <= set(tuning.fingerprint.split()):
        new = joint_fingerprint(now)
        remedy = f"If the change cannot matter to the winners, set the fingerprint to '{new}'."
        raise fail("the kernel has changed since it was tuned", tuning.fingerprint, remedy)
    return replace(with_tuned(unit, winners), rules=tuple(rules))


def _warning(problem: Problem, unit: Unit, tuning: Tuning) -> Problem:
    at = location_of(tuning.fingerprint)
    if problem.at and problem.at.path == unit.kernel.tuning_file:
        at = problem.at
    cause = f"the tuning for {unit.target.processor.name} is not used: {problem.cause}"
    remedy = f"Run `warpbuild tune --kernels {unit.kernel.name}` again.\n{problem.remedy}"
    return Problem(cause, at, remedy, severity="warning")
