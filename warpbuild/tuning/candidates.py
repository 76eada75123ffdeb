"""Builds a library that has a variant for every combination of the tunables' values."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from ..authoring.loading import target_for
from ..base.errors import BuildError, fail
from ..base.text import printable
from ..build.fingerprints import Fingerprints
from ..build.outputs import write_outputs
from ..build.pipeline import Options, build
from ..build.plan import plan, with_tuned
from ..build.variants import Variants, combinations, label_of
from ..model import limits
from ..model.expr import Value
from ..model.spec import Project
from ..model.spec.project import check_output_folder
from ..model.unit import Unit
from ..testing.calls import Call
from .listing import FILE_NAME, Candidate, Candidates

__all__ = ["build_candidates"]


def build_candidates(
    project: Project, calls: Sequence[Call], architecture: str, out: Path, jobs: int | None
) -> None:
    check_output_folder(project, out)
    project = replace(project.untuned(), targets=(target_for(project, architecture),))
    planned = [
        _candidates(unit, [c for c in calls if c.kernel.name == unit.kernel.name], project.root)
        for unit in plan(project)
    ]
    result = build(project, Options(jobs=jobs, units=[unit for unit, _ in planned], sift=True))
    for unit, candidates in planned:
        for variant in unit.tuned:
            if problem := result.rejected.get(variant.symbol):
                del candidates.built[variant.label]
                candidates.left_out[variant.label] = printable(problem.cause)
    listing = {str(unit.kernel.name): candidates for unit, candidates in planned}
    write_outputs(result.with_file(FILE_NAME, msgspec.json.encode(listing)).files, out)


def _candidates(unit: Unit, calls: Sequence[Call], root: Path) -> tuple[Unit, Candidates]:
    """Only of the variants that the calls' arguments can choose."""

    def is_wanted(values: Mapping[str, Value]) -> bool:
        chosen = [axis.name for axis in kernel.choices if axis.name in values]
        return any(all(call.values[name] == values[name] for name in chosen) for call in calls)

    kernel, variants = unit.kernel, Variants(unit.kernel, unit.target)
    bases = [(case, axes) for case in kernel.cases for axes in combinations(case.axes)]
    plain = [variants.make(case, axes, {}) for case, axes in bases]
    unit = unit.with_only(variant for variant in plain if variant and is_wanted(variant.values))
    if not unit.variants:
        cause = f"{kernel.name} has no variant for its `shapes` on {unit.target.name}"
        raise fail(cause, kernel.name, "Check `build_if`, or name other kernels with --kernels.")
    ranks = {label_of(*base, {}): variants.rank(*base) for base in bases}
    bases = [(case, axes) for case, axes in bases if case.tunables and is_wanted(axes)]
    count = sum(math.prod(len(one.values) for one in case.tunables) for case, _ in bases)
    if count > limits.CANDIDATES:
        cause = f"{kernel.name} has {count:,} candidates, and the most is {limits.CANDIDATES:,}"
        raise fail(cause, bases[0][0].tunables[0].name, "List fewer values under `tunable`.")

    fingerprints, tuned = Fingerprints(unit, root), []
    found = Candidates(ranks, {}, {})
    for case, axes in bases:
        for setting in combinations(case.tunables):
            try:
                if variant := variants.make(case, axes, setting):
                    list(variants.siblings(case, axes, setting))  # raises if no rule could name it
                    rank, words = variants.rank(case, axes), label_of(case, {}, setting)
                    found.built[variant.label] = Candidate(rank, words, fingerprints.of(variant))
                    tuned.append(variant)
            except BuildError as error:
                found.left_out[label_of(case, axes, setting)] = printable(error.problems[0].cause)
    return with_tuned(unit, tuned), found
