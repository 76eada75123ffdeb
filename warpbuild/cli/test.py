"""warpbuild test"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..base.errors import BuildError, Location, Problem, fail
from ..model.spec import Overrides, Project, load_project
from ..testing import gpu
from ..testing.hints import read_hints
from ..testing.kernel_check import KernelCheck
from ..testing.library import Library, load_library
from ..testing.report import coverage_lines, problem_of
from ..testing.trials import environment

__all__ = ["run"]

_TIME_LIMIT_VARIABLE, _TIME_LIMIT = "WARPBUILD_SIM_TIMEOUT", "10"  # generated calls are small

_Twins = Mapping[tuple[str, str], Sequence[str]]


def run(arguments: argparse.Namespace) -> int:
    project = load_project(arguments.project, Overrides(kernels=arguments.kernels))
    hints = [read_hints(kernel) for kernel in project.kernels]
    device = gpu.find_gpu() if arguments.device else None
    twins: _Twins = {}
    if arguments.built:
        library = _load(project, arguments)
    else:
        library, twins = _build(project, arguments, device.architecture if device else None)
    if device:
        if not library.targets_on(device):
            cause = f"the build has no code for this GPU, which is {device.architecture}"
            raise fail(cause, remedy="Build it with that target.")
        print(f"The GPU is {device.name} ({device.architecture}).")
    verdicts = []
    time_limit = os.environ.get(_TIME_LIMIT_VARIABLE) or _TIME_LIMIT
    with environment(_TIME_LIMIT_VARIABLE, time_limit), environment("WARPBUILD_TARGET", ""):
        for kernel, its_hints in zip(project.kernels, hints, strict=True):
            check = KernelCheck(library, kernel, its_hints, arguments.seed, device)
            verdicts.append(_test(check, project.root, twins))
            if check.broke_gpu:
                break
    passed, failed = verdicts.count(True), verdicts.count(False)
    untested = len(project.kernels) - passed - failed
    print(f"{passed} passed, {failed} failed" + (f", {untested} not tested." if untested else "."))
    return 0 if passed and not failed else 1


def _build(
    project: Project, arguments: argparse.Namespace, architecture: str | None
) -> tuple[Library, _Twins]:
    from ..testing.checked_build import build_for_testing  # --built needs none of what this imports

    out = arguments.out or project.root / "build" / "test"
    chosen = build_for_testing(project, out, arguments.jobs, architecture)
    for note in chosen.notes:
        print(note, file=sys.stderr)
    twins = {
        key: [target.name for target in targets if f"sim:{target.name}" != key[1]]
        for key, targets in chosen.twins.items()
    }
    return load_library(out), twins


def _load(project: Project, arguments: argparse.Namespace) -> Library:
    library, at = load_library(arguments.built), Location(arguments.built)
    manifest = library.manifest
    if manifest.name != project.name:
        cause = f"the build is of {manifest.name}, and the project is {project.name}"
        raise fail(cause, at, "Name the project that it was built from.")
    if missing := [
        kernel.name for kernel in project.kernels if kernel.name not in manifest.kernels
    ]:
        remedy = "Build it, or name the kernels to test with --kernels."
        raise fail(f"the build has no kernel '{missing[0]}'", at, remedy)
    if not any(target.startswith("sim") for target in manifest.targets):
        raise fail("the build has no simulator", at, "Build it with sim32 and sim64.")
    if not manifest.checked:
        cause = "these simulators do not check each access; those that `warpbuild test` builds do"
        print(Problem(cause, at, severity="note"), file=sys.stderr)
    return library


def _test(check: KernelCheck, root: Path, twins: _Twins) -> bool | None:
    """Whether the kernel passed, or None if nothing could run it."""
    kernel, hints = check.kernel, check.hints
    variants = check.library.variants(kernel.name)
    if not variants:
        print(f"{kernel.name}: not tested, since no simulator runs it")
        return None
    try:
        outcome = check.run()
        if outcome.failure:
            raise BuildError([problem_of(outcome.failure, hints, root, check.seed)])
    except BuildError as error:
        print(f"{kernel.name}: failed", flush=True)
        print(error, file=sys.stderr)
        return False
    compared = ", compared with its reference" if hints.reference else ""
    print(f"{kernel.name}: passed {outcome.calls} calls{compared}")
    own_twins = {target: twins.get((kernel.name, target), ()) for target in variants}
    print("\n".join(coverage_lines(outcome, own_twins)), flush=True)
    return True
