"""Runs the stages in order. Nothing here writes outside the cache."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .compile import compile_sources
from .engine.cache import Cache, cache_dir
from .engine.cache_size import prune, size_limit
from .engine.machine import facts_of
from .engine.receipt import Watched
from .engine.shared_cache import open_shared_cache
from .engine.watch import watch
from .engine.workers import Workers, meanwhile
from .errors import BuildError, Problem, location_of, merge
from .host import generate_host
from .link import Linker
from .lint.templates import build_warnings
from .manifest import FORMAT, CodeObjectRecord, FunctionRecord, Manifest
from .pack import Packed, pack
from .package import python_package
from .plan import Unit, plan
from .render import render
from .spec import Project
from .toolchains import this_machine
from .verify import verify

__all__ = ["Build", "build"]


@dataclass(frozen=True)
class Build:
    manifest: Manifest
    files: dict[str, bytes]  # by path within the output folder; manifest.json is last
    warnings: tuple[Problem, ...]
    units: int
    reasons: tuple[str, ...]  # why each compiled unit was
    watched: Watched | None  # nothing if the same files might give another result or report

    @property
    def compiled_units(self) -> int:
        return len(self.reasons)


def build(
    project: Project, jobs: int | None = None, *, machine: str | None = None,
    python: bool = True, relocatable: bool = False, units: Sequence[Unit] | None = None,
    scheduler: str | None = None,
) -> Build:  # fmt: skip
    """`units` narrows the project's plan."""
    machine = machine or this_machine()
    limit, shared = size_limit(), open_shared_cache()
    cache, workers = Cache(cache_dir(), shared), Workers(jobs)
    facts = facts_of(project, machine)
    units = plan(project) if units is None else units
    warnings = _check_coverage(project, units)
    sources = render([unit for unit in units if unit.variants], project.root)
    findings = meanwhile(lambda: build_warnings(sources, project.root, cache))
    try:
        compiled = compile_sources(sources, project.root, machine, cache, workers, scheduler)
    except BuildError:
        prune(cache.folder, limit)  # the units that did compile are kept
        raise
    warnings += findings.result()
    packed = pack(verify(compiled.objects, machine, cache), cache, workers)
    host = generate_host(project, packed)
    simulated = any(target.vendor == "sim" for target in project.targets)
    compiler = project.keys.toolchain.host
    linker = Linker(project.name, host, packed, simulated, machine, cache, workers, compiler)

    texts = {source.path: source.text for source in sources} | host
    files = {path: text.encode("utf-8", "surrogateescape") for path, text in texts.items()}
    files |= {item.binary.path: item.binary.data for item in packed if item.binary}
    library, extension = linker.link(relocatable, python)
    files[f"lib/{project.name}.o" if relocatable else f"lib/lib{project.name}.so"] = library
    if extension:
        files |= python_package(project, extension)
    manifest = _manifest(project, packed, machine, sorted(files))
    files["manifest.json"] = manifest.encode()

    if cache.has_grown:
        prune(cache.folder, limit)

    notices = [*compiled.notices, *(shared.warnings if shared else ())]
    watched = None if notices else watch(project, sources, compiled, facts)
    all_warnings = (*warnings, *compiled.warnings, *notices)
    return Build(manifest, files, all_warnings, len(sources), compiled.reasons, watched)


def _check_coverage(project: Project, units: Sequence[Unit]) -> list[Problem]:
    """A kernel may leave some targets out, but never without a word.

    Leaving out all of them is an error only for a build's one kernel: beside others, a kernel may
    be for a vendor that this build does not include.
    """
    problems = []
    for unit in units:
        if not unit.variants:
            kernel = unit.kernel
            nowhere = not any(other.variants for other in units if other.kernel is kernel)
            at = kernel.cases[0].build_if[0].text
            problem = Problem(
                f"`build_if` leaves {kernel.name} no variant", location_of(at),
                "Loosen it, or remove the target.", (unit.target.name,),
                severity="error" if nowhere and len(project.kernels) == 1 else "warning",
            )  # fmt: skip
            problems.append(problem)
    if any(problem.severity == "error" for problem in problems):
        raise BuildError(problems)
    return merge(problems)


def _most(values: Iterable[int | None]) -> int | None:
    return max((value for value in values if value is not None), default=None)


def _record(packed: Packed) -> CodeObjectRecord:
    code, found = packed.code.object, packed.code.functions
    functions = [
        FunctionRecord(
            entry.symbol, variant.label, str(entry.step.name), entry.max_threads,
            found[entry.symbol].registers, found[entry.symbol].shared_bytes,
            found[entry.symbol].spill_bytes,
        )
        for variant in code.unit.variants
        for entry in variant.entries
    ]  # fmt: skip
    return CodeObjectRecord(
        kernel=str(code.unit.kernel.name),
        target=code.target.name,
        warp_size=_most(function.warp_size for function in found.values()) or code.target.warp_size,
        registers=_most(function.registers for function in functions),
        shared_bytes=_most(function.shared_bytes for function in functions),
        spill_bytes=_most(function.spill_bytes for function in functions),
        size=len(code.code),
        packed_size=packed.slice.size if packed.slice else None,
        sha256=hashlib.sha256(code.code).hexdigest(),
        least_driver=code.least_driver or None,
        functions=functions,
    )


def _manifest(
    project: Project, packed: Sequence[Packed], machine: str, files: list[str]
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
    )
