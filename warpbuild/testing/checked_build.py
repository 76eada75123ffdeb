"""Builds a project with checked simulators, and with code for a GPU if one is to be tested."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import msgspec

from ..base.errors import Problem, fail
from ..build.outputs import write_outputs
from ..build.pipeline import Options, build
from ..build.plan import plan
from ..check.templates import build_warnings
from ..model.spec import Project
from ..model.targets import Target
from ..model.targets.selection import parse_device, rank_targets
from .configurations import Configurations, simulators_for

__all__ = ["build_for_testing", "targets_for_gpu"]


def targets_for_gpu(project: Project, architecture: str) -> list[Target]:
    """The one of the project's targets that this GPU would be given, if any."""
    return rank_targets(project.targets, parse_device(architecture))[:1]


def build_for_testing(
    project: Project, out: Path, jobs: int | None, architecture: str | None, repeat: bool = False
) -> tuple[Problem, ...]:
    """Returns the warnings.

    With `repeat`, a simulator that one kernel needs also gets those that do not differ on it.
    """
    gpus = targets_for_gpu(project, architecture) if architecture else []
    if architecture and not gpus:
        raise fail(
            f"none of the project's targets runs on this GPU, which is {architecture}",
            remedy=f"Add {architecture.partition(':')[0]} to `targets`.",
        )
    chosen = Configurations(project, jobs)
    units = chosen.compile(every_width=repeat)
    used = {unit.target for unit in units}
    # The first two are always there, so that the library has a simulator whatever was dropped.
    simulators = [t for i, t in enumerate(simulators_for(project)) if i < 2 or t in used]
    if repeat:
        units = [unit for unit in chosen.runnable_units() if unit.target in simulators]
    names = [kernel.name for kernel in project.kernels]
    units.sort(key=lambda unit: (names.index(unit.kernel.name), simulators.index(unit.target)))
    units += plan(replace(project, targets=tuple(gpus)))
    options = Options(jobs=jobs, units=units, review=build_warnings)
    result = build(replace(project, targets=(*simulators, *gpus)), options)
    likenesses = {str(kernel): own for kernel, own in chosen.likenesses.items()}
    manifest = msgspec.structs.replace(result.manifest, likenesses=likenesses)
    write_outputs(result.files | {"manifest.json": manifest.encode()}, out)
    return result.warnings
