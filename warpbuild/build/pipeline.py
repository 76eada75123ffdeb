"""Runs the stages in order. Nothing here writes outside the cache."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ..base.errors import BuildError, Problem, location_of, merge
from ..base.text import encode
from ..engine.cache import Cache, cache_dir
from ..engine.cache_size import prune, size_limit
from ..engine.receipt import Watched
from ..engine.shared_cache import open_shared_cache
from ..engine.workers import Workers, meanwhile
from ..model.manifest import Manifest
from ..model.spec import Project
from ..model.unit import Source, Unit
from ..vendors.zig import this_machine
from .compile import compile_sources
from .cut import cut
from .host import generate_host
from .link import Linker
from .machine import facts_of
from .pack import pack
from .package import python_package
from .plan import plan
from .records import make_manifest, source_digests
from .render import render
from .resources import Resources
from .verify import verify
from .watch import watch

__all__ = ["Build", "Options", "build"]


@dataclass(frozen=True)
class Build:
    manifest: Manifest
    files: dict[str, bytes]  # by path within the output folder; manifest.json is last
    warnings: tuple[Problem, ...]
    units: int
    reasons: tuple[str, ...]  # why each compiled unit was
    watched: Watched | None  # nothing if the same files might give another result or report
    rejected: Mapping[str, Problem]  # by `sift`, by the variant's symbol

    @property
    def compiled_units(self) -> int:
        return len(self.reasons)

    def with_file(self, path: str, content: bytes) -> Build:
        """The manifest lists it too, so that a later build removes it."""
        manifest = msgspec.structs.replace(
            self.manifest, files=sorted([*self.manifest.files, path])
        )
        files = {path: content, **self.files, "manifest.json": manifest.encode()}
        return replace(self, manifest=manifest, files=files)


Review = Callable[[Sequence[Source], Path, Cache], list[Problem]]


@dataclass(frozen=True, kw_only=True)
class Options:
    jobs: int | None = None
    scheduler: str | None = None
    machine: str | None = None  # this one, by default
    python: bool = True
    relocatable: bool = False  # one object in place of the shared library
    units: Sequence[Unit] | None = None  # to narrow the project's plan
    sift: bool = False  # leaves out each tuned variant that does not compile
    review: Review | None = None  # finds warnings in the rendered sources, beside the compilers


def build(project: Project, options: Options) -> Build:
    machine = options.machine or this_machine()
    limit, shared = size_limit(), open_shared_cache()
    cache = Cache(cache_dir(), shared)
    resources = Resources(Workers(options.jobs), cache, machine, options.scheduler)
    facts = facts_of(project, machine)
    units = plan(project) if options.units is None else options.units
    warnings = _check_coverage(project, units)
    warnings += merge(unit.unused_tuning for unit in units if unit.unused_tuning)
    rendered = render([unit for unit in units if unit.variants], project.root)
    sources, headers, doubts = cut(rendered, project.root, resources)
    warnings += doubts
    digests = source_digests(project, sources, headers)  # now, since files may change meanwhile
    review = options.review
    findings = meanwhile(lambda: review(sources, project.root, cache) if review else [])
    try:
        compiled = compile_sources(sources, project.root, resources, headers, options.sift)
    except BuildError:
        prune(cache.folder, limit)  # the units that did compile are kept
        raise
    warnings += findings.result()
    packed = pack(verify(compiled.objects, resources), resources)
    host = generate_host(project, packed)
    linker = Linker(project, host, packed, resources)

    texts = {source.path: source.text for source in sources} | host
    files = {path: encode(text) for path, text in texts.items()}
    files |= {item.binary.path: item.binary.data for item in packed if item.binary}
    library, extension = linker.link(options.relocatable, options.python)
    files |= library
    if extension:
        files |= python_package(project, *extension)
    manifest = make_manifest(project, packed, machine, sorted(files), digests)
    files["manifest.json"] = manifest.encode()

    if cache.has_grown:
        prune(cache.folder, limit)

    notices = [*compiled.notices, *(shared.warnings if shared else ())]
    watched = None if notices else watch(project, sources, compiled, facts)
    all_warnings = (*warnings, *compiled.warnings, *notices)
    return Build(
        manifest, files, all_warnings, len(sources), compiled.reasons, watched, compiled.rejected
    )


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
            severity = "error" if nowhere and len(project.kernels) == 1 else "warning"
            at = location_of(kernel.cases[0].build_if[0].text)
            cause = f"`build_if` leaves {kernel.name} no variant"
            remedy = "Loosen it, or remove the target."
            problems.append(Problem(cause, at, remedy, (unit.target.name,), severity=severity))
    if any(problem.severity == "error" for problem in problems):
        raise BuildError(problems)
    return merge(problems)
