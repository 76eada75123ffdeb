"""warpbuild build"""

from __future__ import annotations

import argparse
import os
import sys
import time

from ..errors import Location
from ..manifest import Manifest
from ..outputs import write_outputs
from ..pipeline import build
from ..spec import load_project
from .table import print_table

__all__ = ["run"]


def run(arguments: argparse.Namespace) -> int:
    start = time.monotonic()
    project = load_project(
        arguments.project, arguments.targets, arguments.kernels, variables=os.environ
    )
    result = build(project, arguments.jobs)
    out = arguments.out or project.root / "build"
    write_outputs(result.files, out)
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    print(project.choice.describe())
    _print_targets(result.manifest)
    print(
        f"Built {project.name} {project.version} in {Location(out.absolute())}: compiled "
        f"{result.compiled_units} of {result.units} units, {time.monotonic() - start:.1f} s."
    )
    return 0


def _print_targets(manifest: Manifest) -> None:
    def row(target: str) -> list[str | int | None]:
        records = [record for record in manifest.code_objects if record.target == target]

        def known(field: str) -> list[int]:
            return [value for record in records if (value := getattr(record, field)) is not None]

        return [
            target,
            max(known("warp_size"), default=None),
            sum(len(record.functions) for record in records),
            max(known("registers"), default=None),
            max(known("spill_bytes"), default=None),
            sum(known("size")),
            sum(known("packed_size")) or None,
        ]

    headings = ("target", "warp size", "functions", "registers", "spilled", "bytes", "packed")
    print_table(headings, map(row, manifest.targets))
