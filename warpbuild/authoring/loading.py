"""warpbuild.load"""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from ..base.errors import BuildError
from ..build.outputs import write_outputs
from ..build.pipeline import Options, build
from ..check.templates import build_warnings
from ..engine.cache import digest
from ..model.spec import Overrides, Project, load_project
from ..model.targets import Target, parse_targets
from ..model.targets.choice import visible_gpus
from ..model.targets.selection import parse_device, rank_targets

__all__ = ["import_afresh", "load", "target_for"]

_latest: dict[str, tuple[str, ModuleType]] = {}  # by name: the digest of its files, and itself
_gpus = functools.cache(visible_gpus)  # asking starts the drivers, in a process of its own


def load(project: str | os.PathLike[str] = ".") -> ModuleType:
    """Builds what has changed, for this machine's GPUs and the simulators, and returns the package.

    Call it again after an edit, and use its new result.
    """
    try:
        read = load_project(Path(project), Overrides())
        result = build(replace(read, targets=_targets(read)), Options(review=build_warnings))
    except BuildError as error:
        raise BuildError(error.problems) from None  # its frames would tell the author nothing
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    files = {name: data for name, data in result.files.items() if name.startswith("python/")}
    content, earlier = digest(files), _latest.get(read.name)
    if earlier and earlier[0] == content and sys.modules.get(read.name) is earlier[1]:
        return earlier[1]
    # The system loads a library only once for each path.
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    write_outputs(result.files, folder)
    package = _import_in_place_of_any(read.name, folder / "python" / read.name)
    _latest[read.name] = content, package
    return package


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as the process, since a package imports its modules on first use."""
    return tempfile.TemporaryDirectory(prefix="warpbuild-")


def target_for(project: Project, architecture: str) -> Target:
    """The one that a release would give this GPU, or else its own."""
    ranked = rank_targets(project.targets, parse_device(architecture))
    return (ranked or parse_targets([architecture]))[0]


def _targets(project: Project) -> tuple[Target, ...]:
    gpus = [target_for(project, gpu) for gpu in _gpus()]
    simulators = [target for target in project.targets if target.is_simulator]
    return tuple(dict.fromkeys([*gpus, *simulators])) or parse_targets(["sim32", "sim64"])


def _import_in_place_of_any(name: str, folder: Path) -> ModuleType:
    """So that neither `import` nor `torch.ops` goes on running the old code."""
    operators = sys.modules.get(f"{name}.torch_ops")
    if operators:
        operators._operators.withdraw()
    package = import_afresh(folder)
    if operators:
        importlib.import_module(f"{name}.torch_ops")
    return package


def import_afresh(folder: Path) -> ModuleType:
    name = folder.name
    for module in [module for module in sys.modules if module.partition(".")[0] == name]:
        del sys.modules[module]
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert spec and spec.loader
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
