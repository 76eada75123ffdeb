"""warpbuild bench"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import msgspec

from ..authoring.shapes import with_shapes
from ..authoring.timing import Timing, find_gpu_to_time, time_call
from ..base.errors import Location, fail
from ..base.progress import progress
from ..base.text import decode
from ..model.spec import Overrides, Project, load_project
from ..model.spec.project import check_output_folder
from ..testing.library import check_built_from, load_library
from .termination import unwind_when_terminated

__all__ = ["run"]


class Run(msgspec.Struct, frozen=True):
    gpu: str
    timings: list[Timing]


@unwind_when_terminated()
def run(arguments: argparse.Namespace) -> int:
    project = load_project(arguments.project, Overrides(kernels=arguments.kernels))
    listed = with_shapes(project.kernels, bool(arguments.kernels))
    calls = [(call, hints) for hints, own in listed for call in own]
    project = replace(project, kernels=tuple(own[0].kernel for _, own in listed))
    device = find_gpu_to_time(
        "Or run `warpbuild build` here, and `warpbuild bench --built build` where there is a GPU."
    )
    saved = _read_run(arguments.compare, device.name) if arguments.compare else {}
    library = load_library(arguments.built or _build(project, arguments, device.architecture))
    check_built_from(library, project)
    timings = []
    with progress("Timing", len(calls)) as advance:
        for call, hints in calls:
            timings.append(time_call(call, hints, library, device))
            advance()
    if arguments.format == "json":
        print(msgspec.json.format(msgspec.json.encode(Run(device.name, timings))).decode())
    else:
        _print_timings(device.name, timings, saved)
    if arguments.compare and not any(one.call in saved for one in timings):
        raise fail("it has none of these calls", Location(arguments.compare), "Save a new run.")
    limit = 1 + arguments.tolerance / 100
    slower = [one for one in timings if one.seconds > limit * saved.get(one.call, one.seconds)]
    for one in slower:
        print(f"{one.call} is {one.seconds / saved[one.call] - 1:.1%} slower.", file=sys.stderr)
    return int(bool(slower))


def _read_run(path: Path, name: str) -> dict[str, float]:
    """The seconds of each call."""
    remedy = "Save a run on this kind of GPU, with `warpbuild bench --format json > FILE`."
    try:
        saved = msgspec.json.decode(decode(path.read_bytes()), type=Run)
    except (OSError, msgspec.MsgspecError) as error:
        raise fail(f"cannot read the saved run: {error}", Location(path), remedy) from None
    if saved.gpu != name:
        raise fail(f"it was timed on {saved.gpu}, and this is {name}", Location(path), remedy)
    return {timing.call: timing.seconds for timing in saved.timings}


def _build(project: Project, arguments: argparse.Namespace, architecture: str) -> Path:
    # --built needs none of what these import.
    from ..authoring.loading import target_for
    from ..build.outputs import write_outputs
    from ..build.pipeline import Options, build

    narrowed = replace(project, targets=(target_for(project, architecture),))
    out: Path = arguments.out or project.root / "build" / "bench"
    check_output_folder(project, out)
    write_outputs(build(narrowed, Options(jobs=arguments.jobs)).files, out)
    return out


def _print_timings(name: str, timings: list[Timing], saved: dict[str, float]) -> None:
    print(f"On {name}, with a cold cache:")
    print(f"{'us':>10} {'GB/s':>8} {'of a copy':>10} {'of saved':>9}  call")
    for one in timings:
        change = f"{one.seconds / saved[one.call]:.3f}" if one.call in saved else "-"
        speed, share = one.bytes / one.seconds / 1e9, one.copy_seconds / one.seconds
        print(f"{one.seconds * 1e6:10,.1f} {speed:8,.0f} {share:10.0%} {change:>9}  {one.call}")
