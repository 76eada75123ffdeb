"""A built library, imported from its folder."""

from __future__ import annotations

import functools
import importlib.util
import itertools
import os
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ..base.errors import Location, fail
from ..base.text import printable
from ..model.manifest import Manifest, read_manifest, source_digest
from ..model.spec import Project
from ..model.targets import parse_target
from ..model.targets.selection import parse_device, rank_targets
from .gpu import Gpu

__all__ = ["Library", "check_built_from", "find_library", "load_library"]


@dataclass(frozen=True)
class Library:
    folder: Path
    manifest: Manifest

    @functools.cached_property
    def package(self) -> ModuleType:
        """A process can import only one library from each path."""
        name = self.manifest.name
        # An installed copy that is already imported keeps the name.
        aliases = (f"{name}_{number}" for number in itertools.count(1))
        name = next(n for n in itertools.chain([name], aliases) if n not in sys.modules)
        spec = importlib.util.spec_from_file_location(name, self.package_file)
        assert spec and spec.loader
        package = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(package)
        except Exception as error:  # the project's own modules can raise anything
            cause = f"cannot import the package: {error!r}"
            raise fail(cause, Location(self.package_file)) from None
        return package

    @property
    def package_file(self) -> Path:
        folder = self.folder.parent if self.folder.is_file() else self.folder
        return folder / "python" / self.manifest.name / "__init__.py"

    def targets_on(self, gpu: Gpu) -> list[str]:
        """Those that can run there, the best first."""
        if gpu.target:
            return [gpu.target]
        targets = map(parse_target, self.manifest.targets)
        return [target.name for target in rank_targets(targets, parse_device(gpu.architecture))]


def find_library(folder: Path) -> Library:
    """Without importing it yet."""
    library = Library(folder, read_manifest(folder))
    remedy = "Name a folder that `warpbuild build` has written for this kind of machine."
    if not library.package_file.is_file():
        raise fail("the build has no Python package", Location(folder), remedy)
    if library.manifest.machine != platform.machine():
        raise fail(f"the build is for {library.manifest.machine}", Location(folder), remedy)
    return library


def load_library(folder: Path) -> Library:
    library = find_library(folder)
    assert library.package
    return library


def check_built_from(library: Library, project: Project) -> None:
    manifest, at = library.manifest, Location(library.folder)
    if manifest.name != project.name:
        cause = f"the build is of {manifest.name}, and the project is {project.name}"
        raise fail(cause, at, "Name the project that it was built from.")
    for kernel in project.kernels:
        if kernel.name not in manifest.kernels:
            remedy = "Build it, or name the kernels to test with --kernels."
            raise fail(f"the build has no kernel '{kernel.name}'", at, remedy)
        if not (digests := manifest.sources.get(kernel.name)):
            raise fail("the build does not record its sources", at, "Build it again.")
        own = {
            printable(os.path.relpath(path, project.root)) for path in (project.file, *kernel.files)
        }
        for name in sorted({*own, *digests}):
            if _differs(project.root / name, digests.get(name), is_own=not name.startswith("..")):
                cause = f"the build of {kernel.name} is of other sources: {name} has changed"
                raise fail(cause, at, "Build it again.")


def _differs(path: Path, digest: str | None, is_own: bool) -> bool:
    """Files from outside the project need not be copied with it."""
    return source_digest(path.read_bytes()) != digest if path.is_file() else is_own
