"""Compiles a project's kernels with their source lines, and reads each function back."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import Location, fail
from ..build.compile.families import compile_in_families
from ..build.compile.runner import Results, make_job
from ..build.cut import cut
from ..build.plan import plan
from ..build.render import render
from ..build.resources import Resources
from ..model.spec import Project
from ..model.targets import Target
from ..model.unit import Entry, Unit, Variant
from ..vendors import vendor_of
from ..vendors.compiler import Toolbox
from ..vendors.listing import Instruction, Usage

__all__ = ["Inspected", "inspect", "with_source_lines"]

# A compiler sees a copy of the project, and a variant's label after a template's name.
_DECORATED = re.compile(r"(?:/proc/self/cwd/)?(?P<path>.*?)(?: \(\w+=.*\))?")


@dataclass(frozen=True)
class Inspected:
    unit: Unit
    target: Target
    variant: Variant
    entry: Entry
    usage: Usage
    instructions: list[Instruction]  # none unless they were asked for


def inspect(project: Project, resources: Resources, with_assembly: bool) -> Iterator[Inspected]:
    if all(target.is_simulator for target in project.targets):
        remedy = "Name a GPU, as in --targets sm_90,gfx942. It need not be in this machine."
        raise fail("a simulator has no registers or assembly to show", remedy=remedy)
    units = [unit for unit in plan(project) if unit.variants and not unit.target.is_simulator]
    sources, headers, _ = cut(render(units, project.root), project.root, resources)
    toolbox = Toolbox(resources.machine)
    jobs = [make_job(source, project.root, toolbox, headers) for source in sources]
    for job in jobs:
        # A listing shares no front end, so its figures might not be those of the library.
        job.compiler.for_listing = with_assembly or not job.compiler.family
    results = Results()
    ran = compile_in_families(jobs, resources, results)
    results.raise_failures(key for _, key in ran)
    for job, key in ran:
        unit, output = job.source.unit, results.outputs[key]
        vendor = vendor_of(unit.target)
        threads = {entry.symbol: entry.max_threads for entry in unit.entries}
        for target, code in zip(unit.target.outputs, output.codes, strict=True):
            usage = vendor.usage(target, code, output.log, threads)
            assembly = vendor.assembly(target, code) if with_assembly else {}
            for variant in unit.variants:
                for entry in variant.entries:
                    own = usage[entry.symbol], assembly.get(entry.symbol, [])
                    yield Inspected(unit, target, variant, entry, *own)


def with_source_lines(instructions: list[Instruction], root: Path) -> Iterator[str]:
    """Each run of instructions follows the innermost line of the user's that it comes from."""
    shown = None
    for instruction in instructions:
        places = (_in_project(file, line, root) for file, line in instruction.places)
        at = next(filter(None, places), shown)
        if at != shown and at:
            yield f"// {at}: {at.source_line().strip()}".rstrip(": ")
        shown = at
        yield instruction.text if instruction.text.endswith(":") else f"    {instruction.text}"


def _in_project(file: str, line: int, root: Path) -> Location | None:
    match = _DECORATED.fullmatch(file)
    path = Path(os.path.normpath(root / match["path"])) if match else root
    return Location(path, line) if line and path.is_file() else None
