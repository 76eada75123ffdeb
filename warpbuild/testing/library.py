"""A built library, imported from its folder."""

from __future__ import annotations

import importlib.util
import itertools
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ..base.errors import Location, fail
from ..model.manifest import Manifest, read_manifest
from ..model.targets import parse_target
from ..model.targets.selection import parse_device, rank_targets
from .gpu import Gpu

__all__ = ["Library", "load_library"]


@dataclass(frozen=True)
class Library:
    manifest: Manifest
    package: ModuleType

    def variants(self, kernel: str) -> dict[str, list[str]]:
        """The labels of a kernel's variants, for each simulator that has it."""
        built = self._variants(kernel)
        return {target: labels for target, labels in built.items() if target.startswith("sim")}

    def targets_on(self, gpu: Gpu) -> list[str]:
        """Those that can run there, the best first."""
        if gpu.target:
            return [gpu.target]
        targets = map(parse_target, self.manifest.targets)
        return [target.name for target in rank_targets(targets, parse_device(gpu.architecture))]

    def variants_on(self, gpu: Gpu, kernel: str) -> list[str]:
        built = self._variants(kernel)
        return next((built[target] for target in self.targets_on(gpu) if target in built), [])

    def _variants(self, kernel: str) -> dict[str, list[str]]:
        return {
            record.target: list(dict.fromkeys(function.variant for function in record.functions))
            for record in self.manifest.code_objects
            if record.kernel == kernel
        }


def load_library(folder: Path) -> Library:
    manifest = read_manifest(folder)
    path = (
        (folder.parent if folder.is_file() else folder) / "python" / manifest.name / "__init__.py"
    )
    remedy = "Name a folder that `warpbuild build` has written for this kind of machine."
    if not path.is_file():
        raise fail("the build has no Python package", Location(folder), remedy)
    if manifest.machine != platform.machine():
        raise fail(f"the build is for {manifest.machine}", Location(folder), remedy)
    # An installed copy that is already imported keeps the name.
    aliases = (f"{manifest.name}_{number}" for number in itertools.count(1))
    name = next(n for n in itertools.chain([manifest.name], aliases) if n not in sys.modules)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(package)
    except Exception as error:  # the project's own modules can raise anything
        raise fail(f"cannot import the package: {error!r}", Location(path)) from None
    return Library(manifest, package)
