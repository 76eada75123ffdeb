"""Describes what a build made, as its manifest."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..base.text import encode, printable
from ..model.manifest import FORMAT, CodeObjectRecord, FunctionRecord, Manifest, source_digest
from ..model.spec import Project
from ..model.unit import Entry, Source, Variant
from ..vendors.facts import Function
from .compile.headers import Headers
from .pack import Packed

__all__ = ["make_manifest", "source_digests"]


def _most(values: Iterable[int | None]) -> int | None:
    return max((value for value in values if value is not None), default=None)


def _function_record(variant: Variant, entry: Entry, found: Function) -> FunctionRecord:
    names = (entry.symbol, variant.label, str(entry.step.name))
    figures = (found.registers, found.shared_bytes, found.spill_bytes)
    traits = (variant.can_run and entry.can_run, bool(variant.setting))
    return FunctionRecord(*names, entry.max_threads, *figures, *traits)


def _record(packed: Packed) -> CodeObjectRecord:
    code, found = packed.code.object, packed.code.functions
    functions = [
        _function_record(variant, entry, found[entry.symbol])
        for variant in code.unit.rows
        for entry in variant.entries
    ]
    return CodeObjectRecord(
        kernel=str(code.unit.kernel.name),
        target=code.target.name,
        warp_size=_most(function.warp_size for function in found.values()) or code.target.warp_size,
        registers=_most(function.registers for function in functions),
        shared_bytes=_most(function.shared_bytes for function in functions),
        spill_bytes=_most(function.spill_bytes for function in functions),
        size=len(code.code),
        packed_size=sum(one.size for one in packed.slices) or None,
        sha256=hashlib.sha256(code.code).hexdigest(),
        least_driver=code.least_driver or None,
        functions=functions,
    )


def source_digests(
    project: Project, sources: Sequence[Source], headers: Headers
) -> dict[str, dict[str, str]]:
    """By kernel, and by each file's path from the project's folder."""
    paths = {kernel.name: {project.file, *kernel.files} for kernel in project.kernels}
    for source in sources:
        kernel = source.unit.kernel
        included = headers.reachable(encode(source.text), project.root, kernel.include_dirs)
        paths[kernel.name].update(source.templates, source.originals, included)

    @functools.cache
    def digest(path: Path) -> str:
        return source_digest(headers.contents.get(path) or path.read_bytes())

    return {
        str(name): {printable(os.path.relpath(p, project.root)): digest(p) for p in sorted(files)}
        for name, files in paths.items()
    }


def make_manifest(
    project: Project,
    packed: Sequence[Packed],
    machine: str,
    files: list[str],
    sources: dict[str, dict[str, str]],
) -> Manifest:
    return Manifest(
        format_version=FORMAT,
        name=str(project.name),
        version=str(project.version),
        machine=machine,
        targets=[output.name for target in project.targets for output in target.outputs],
        kernels=[str(kernel.name) for kernel in project.kernels],
        code_objects=[_record(item) for item in packed],
        files=files,
        checked=any(target.checked for target in project.targets),
        sources=sources,
    )
