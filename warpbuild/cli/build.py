"""warpbuild build. The stages are slow to import, so a build with nothing to do imports none."""

from __future__ import annotations

import argparse
import io
import os
import sys
import time
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from ..base.errors import Location
from ..build.machine import answer
from ..engine.cache import Cache, cache_dir
from ..engine.receipt import Receipts, Report
from .termination import unwind_when_terminated

if TYPE_CHECKING:
    from ..model.manifest import Manifest

__all__ = ["run"]

_CHANGE_NO_OUTPUT = ("explain", "jobs", "scheduler")


def run(arguments: argparse.Namespace) -> int:
    start = time.monotonic()
    options = {k: v for k, v in vars(arguments).items() if k not in _CHANGE_NO_OUTPUT}
    receipts = Receipts(Cache(cache_dir()), options, os.environb)
    report = receipts.still_valid(answer)
    report, reasons = (report, ()) if report else _build(arguments, receipts)
    sys.stderr.write(report.warnings)
    for reason in reasons if arguments.explain else ():
        print(f"Compiled {reason}.")
    print(
        f"{report.text}Built {report.title}: compiled {len(reasons)} of {report.units} units, "
        f"{time.monotonic() - start:.1f} s."
    )
    return 0


@unwind_when_terminated()
def _build(arguments: argparse.Namespace, receipts: Receipts) -> tuple[Report, tuple[str, ...]]:
    from ..base.interpreter import refuse_free_threading

    refuse_free_threading()  # first, since the stages import extensions too
    from ..build.outputs import write_outputs
    from ..build.pipeline import Options, build
    from ..check.templates import build_warnings
    from ..model.spec import Overrides, load_project
    from ..model.spec.project import check_output_folder

    lists = {"targets": arguments.targets, "kernels": arguments.kernels}
    overrides = Overrides(
        **lists, variables=os.environ, toolchain=arguments.toolchain, debug=arguments.debug
    )
    project = load_project(arguments.project, overrides)
    out = (arguments.out or project.root / "build").absolute()
    check_output_folder(project, out)
    options = Options(jobs=arguments.jobs, scheduler=arguments.scheduler, review=build_warnings)
    result = build(project, options)
    if arguments.debug:  # only then, since it holds this machine's paths
        from ..authoring.editors import compile_commands

        result = result.with_file("compile_commands.json", compile_commands(project))
    write_outputs(result.files, out)
    with redirect_stdout(io.StringIO()) as text:
        print(project.choice.describe())
        _print_targets(result.manifest)
        _print_spills(result.manifest)
    report = Report(
        warnings="".join(f"{warning}\n" for warning in result.warnings),
        text=text.getvalue(),
        title=f"{project.name} {project.version} in {Location(out)}",
        units=result.units,
    )
    if result.watched:
        written = {out / name: content for name, content in result.files.items()}
        receipts.save(result.watched, written, report)
    return report, result.reasons


def _print_targets(manifest: Manifest) -> None:
    from .table import print_table

    def row(target: str) -> list[str | int | None]:
        records = [record for record in manifest.code_objects if record.target == target]

        def known(field: str) -> list[int]:
            return [value for record in records if (value := getattr(record, field)) is not None]

        return [
            target,
            max(known("warp_size"), default=None),
            sum(len({function.symbol for function in record.functions}) for record in records),
            max(known("registers"), default=None),
            max(known("spill_bytes"), default=None),
            sum(known("size")),
            sum(known("packed_size")) or None,
        ]

    headings = ("target", "warp size", "functions", "registers", "spilled", "bytes", "packed")
    print_table(headings, map(row, manifest.targets))


def _print_spills(manifest: Manifest) -> None:
    for kernel in manifest.kernels:
        spilling = [r for r in manifest.code_objects if r.kernel == kernel and r.spill_bytes]
        if spilling:
            functions = (function for record in spilling for function in record.functions)
            worst = max(functions, key=lambda function: function.spill_bytes or 0)
            where = " ".join(filter(None, (worst.variant, worst.step and f"step={worst.step}")))
            print(
                f"{kernel} spills registers on {', '.join(record.target for record in spilling)}: "
                f"up to {worst.spill_bytes} bytes a lane{where and f', in {where}'}."
            )
