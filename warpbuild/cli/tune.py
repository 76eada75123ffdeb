"""warpbuild tune"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..authoring.shapes import with_shapes
from ..authoring.timing import find_gpu_to_time
from ..base.errors import Location, Problem, fail
from ..build.fingerprints import joint_fingerprint
from ..engine.cache import digest
from ..model.spec import Kernel, Overrides, Project, load_project
from ..model.spec.keys import TunedRuleKeys, TuningKeys
from ..model.spec.tuning import save_tuning
from ..model.targets import parse_target
from ..testing.calls import Call
from ..testing.library import check_built_from, find_library
from ..tuning.journal import Journal
from ..tuning.listing import Candidates, read_listing
from ..tuning.rig import Rig
from ..tuning.search import Group, Search
from .termination import unwind_when_terminated

__all__ = ["run"]

_MOST_SHOWN = 10


@unwind_when_terminated()
def run(arguments: argparse.Namespace) -> int:
    project = load_project(arguments.project, Overrides(kernels=arguments.kernels))
    folder: Path = arguments.built or arguments.out or project.root / "build" / "tune"
    listed = with_shapes(_tunable_kernels(project, arguments), bool(arguments.kernels))
    project = replace(project, kernels=tuple(calls[0].kernel for _, calls in listed))
    every_call = [call for _, calls in listed for call in calls]
    if arguments.build_for:
        _build(project, every_call, arguments.build_for, folder, arguments.jobs)
        print(f"Copy the project there, and run `warpbuild tune --built {Location(folder)}`.")
        return 0
    device = find_gpu_to_time(
        "Or run `warpbuild tune --build-for DEVICE` here, and `warpbuild tune --built build/tune` "
        "on a machine with that GPU."
    )
    if not arguments.built:
        _build(project, every_call, device.architecture, folder, arguments.jobs)
    listing, library = read_listing(folder), find_library(folder)
    check_built_from(library, project.untuned())
    if not (targets := library.targets_on(device)):
        cause = (
            f"the build is for {library.manifest.targets[0]}, and this GPU is {device.architecture}"
        )
        raise fail(cause, Location(folder), "Build it again, with --build-for this GPU.")
    processor = parse_target(targets[0]).processor.name
    with closing(Rig(project.file, folder)) as rig:
        for hints, calls in listed:
            kernel = calls[0].kernel
            candidates = listing[kernel.name]
            code = [
                one.sha256 for one in library.manifest.code_objects if one.kernel == kernel.name
            ]
            key = digest(device.name, code, candidates, hints.path.read_bytes())
            journal = Journal(folder / f"{kernel.name}-{key[:16]}.progress")
            if journal:
                print(f"Resuming {kernel.name} after {len(journal)} trials.", file=sys.stderr)
            search = Search(candidates, rig, journal)
            groups = search.run(calls)
            keys = _tuning_keys(groups, candidates, device.name)
            save_tuning(kernel.tuning_file, processor, keys)
            journal.discard()
            _report(kernel, groups, candidates, search.wrong)
            print(
                f"Wrote {len(keys.rules)} rules for {processor} to {Location(kernel.tuning_file)}."
            )
    return 0


def _tunable_kernels(project: Project, arguments: argparse.Namespace) -> Sequence[Kernel]:
    kernels = [one for one in project.kernels if any(case.tunables for case in one.cases)]
    others = [one for one in project.kernels if one not in kernels]
    if others and (arguments.kernels or not kernels):
        remedy = "List values for a constant or a `let`, as in `tunable: {threads: [128, 256]}`."
        raise fail(f"{others[0].name} has nothing to tune", others[0].name, remedy)
    if arguments.built and not arguments.kernels:
        built = read_listing(arguments.built)
        return [one for one in kernels if one.name in built] or kernels
    return kernels


def _build(
    project: Project, calls: Sequence[Call], architecture: str, out: Path, jobs: int | None
) -> None:
    from ..tuning.candidates import build_candidates  # --built needs none of what it imports

    build_candidates(project, calls, architecture, out, jobs)


def _tuning_keys(groups: Sequence[Group], candidates: Candidates, device: str) -> TuningKeys:
    rules = [
        TunedRuleKeys(condition=group.condition(rule), use=rule.label or "")
        for group in groups
        for rule in group.rules
    ]
    fingerprint = joint_fingerprint(candidates.built[rule.use].fingerprint for rule in rules)
    return TuningKeys(timed_on=device, fingerprint=fingerprint, rules=rules)


def _report(
    kernel: Kernel, groups: Sequence[Group], candidates: Candidates, wrong: Mapping[str, str]
) -> None:
    for label, cause in list(wrong.items())[:_MOST_SHOWN]:
        remedy = "Fix the template, or exclude such values with `build_if` or `run_if`."
        at, cause = (
            Location(kernel.path),
            f"the candidate {label} is wrong, and is not used: {cause}",
        )
        print(Problem(cause, at, remedy, severity="warning"), file=sys.stderr)
    print(
        f"{kernel.name}: {len(candidates.built)} candidates were tried, of which "
        f"{len(wrong)} were wrong. {len(candidates.left_out)} more could not be built."
    )
    for cause, count in Counter(candidates.left_out.values()).most_common(_MOST_SHOWN):
        print(f"  {count} x {cause}")
    print(f"{'untuned us':>12} {'tuned us':>10} {'speed':>8}  call")
    for group in groups:
        for call, point in zip(group.calls, group.points, strict=True):
            winner = next((rule.label for rule in group.rules if rule.covers(point.sizes)), None)
            untuned, tuned = point.untuned, point.time(winner)
            print(f"{untuned * 1e6:12,.1f} {tuned * 1e6:10,.1f} {untuned / tuned:6.2f} x  {call}")
