"""Reads targets.yaml and the templates that it names."""

from __future__ import annotations

import dataclasses
import glob
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ...base.errors import BuildError, Location, Problem, fail, location_of, unknown
from ..targets import parse_targets
from ..targets.choice import TargetChoice, choose_targets
from ..targets.spellings import split_targets
from .backward import match_backward
from .backward_shapes import check_shapes
from .keys import DEFAULT_KERNELS, ProjectKeys
from .names import check_identifier
from .template import find_folder, kernel_name, read_template
from .toolchain import choose_toolchain
from .types import Backward, Kernel, Project
from .yaml_reader import read_text, read_yaml

__all__ = [
    "Overrides",
    "check_library_name",
    "check_output_folder",
    "load_project",
    "project_file",
    "project_targets",
]

_FILE_NAMES = ("targets.yaml", "targets.yml")
_STANDARD_LIBRARIES = ("wb", "c", "m", "dl", "pthread", "cuda", "cupy", "numpy", "torch")
# What the generated C header and Python package define beside the kernels.
_LIBRARY_NAMES = (
    *("cuda", "hip", "sim", "queue", "status", "dtype", "last_error", "preload", "version"),
    "register_torch_ops",
    *("use", "plan", "devices", "targets", "torch_ops", "name"),
    *("NoVariantError", "DeviceError", "Plan", "Launch", "Device"),
)


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """What a command line changes of a project."""

    targets: Sequence[str] | None = None  # in place of its own
    option: str = "--targets"  # what gave them
    kernels: Sequence[str] | None = None  # to build only these
    with_backwards: bool = False  # and the backward of each of those
    variables: Mapping[str, str] = field(default_factory=dict)  # may hold other tools' targets
    toolchain: Sequence[str] = ()
    for_release: bool = False
    debug: bool = False


def load_project(path: Path, overrides: Overrides | None = None) -> Project:
    """`path` is a project's folder or its targets.yaml."""
    overrides = overrides or Overrides()
    kernels, variables = overrides.kernels, overrides.variables
    file = project_file(path)
    keys = _read_keys(file)
    # A release promises an old glibc and other machines, and only zig can link for those.
    options = [*overrides.toolchain, *(["host=zig"] if overrides.for_release else [])]
    keys = replace(keys, toolchain=choose_toolchain(keys.toolchain, file.parent, options))
    if overrides.for_release:
        released = keys.release.targets or keys.targets
        parse_targets(released)  # which refuses `native`
        choice = choose_targets(released, file.name, {})
    elif overrides.targets:
        parse_targets(word for word in split_targets(keys.targets) if word.lower() != "native")
        choice = choose_targets(overrides.targets, overrides.option, variables, final=True)
    else:
        choice = choose_targets(keys.targets, file.name, variables)
    patterns = keys.kernels or DEFAULT_KERNELS
    templates = _find_templates(file, patterns)
    for name in kernels or ():
        if name not in templates:
            raise unknown("kernel", name, list(templates))
    chosen = [template for name, template in templates.items() if not kernels or name in kernels]
    searched = [folder for pattern in patterns for folder in _folders(file.parent, pattern)]
    read = _read_with_backwards(chosen, templates, file.parent, keys)
    wanted = (name for name, path in templates.items() if name in read)
    built = [read[n] for n in wanted if overrides.with_backwards or templates[n] in chosen]
    return Project(
        root=file.parent,
        keys=keys,
        targets=choice.targets,
        choice=choice,
        kernels=tuple(dataclasses.replace(kernel, debug=overrides.debug) for kernel in built),
        backwards={k.name: _match(k, read[k.backward.kernel]) for k in built if k.backward},
        python_dir=find_folder(file.parent, keys.python) if keys.python else None,
        inputs=(file, *(path for k in read.values() for path in k.files), *searched),
    )


def check_output_folder(project: Project, out: Path) -> None:
    """Within `python`, each build would copy the one before it into the package."""
    folder, out = project.python_dir and project.python_dir.resolve(), out.resolve()
    if not (folder and out.is_relative_to(folder)):
        return
    if not any(part.startswith(".") for part in out.relative_to(folder).parts):  # never copied
        remedy = "Move the modules to a folder of their own, and name that under `python`."
        raise fail("the `python` folder holds the build's own output", project.keys.python, remedy)


def project_file(path: Path) -> Path:
    """The file that `path` names or holds. It may not exist."""
    path = Path(os.path.normpath(path.absolute()))
    if path.is_file():
        return path
    found = [path / name for name in _FILE_NAMES if (path / name).exists()]
    if len(found) > 1:
        raise fail("the folder also has targets.yml", Location(found[0]), "Keep one of them.")
    return found[0] if found else path / _FILE_NAMES[0]


def project_targets(file: Path, variables: Mapping[str, str]) -> TargetChoice:
    """What a build would be for. No template is read."""
    return choose_targets(_read_keys(file).targets, file.name, variables)


def _read_keys(file: Path) -> ProjectKeys:
    if not file.exists():
        remedy = "Name a project's folder, or start one with `warpbuild init`."
        raise fail("there is no such file", Location(file), remedy)
    if file.name.endswith((".cu.j2", ".hip.j2")):
        remedy = f"Name the project's folder, and pass --kernels {kernel_name(file)}."
        raise fail("this is a template, not a project", Location(file), remedy)
    keys = read_yaml(read_text(file), file, ProjectKeys)
    _check_name_and_version(keys)
    if not split_targets(keys.targets):
        remedy = "List at least one, as in `targets: [sm_90, gfx942, sim32, sim64]`."
        raise fail("`targets` is empty", Location(file, _line_of("targets", file)), remedy)
    return keys


def _line_of(key: str, file: Path) -> int:
    lines = read_text(file).split("\n")
    return next((number for number, line in enumerate(lines, 1) if line.startswith(key)), 1)


def check_library_name(name: str) -> None:
    check_identifier(name, "the library")
    if name in sys.stdlib_module_names or name.lower() in _STANDARD_LIBRARIES:
        cause = f"'{name}' cannot name the library: it would hide a standard one"
        raise fail(cause, name, "Choose another name.")


def _check_name_and_version(keys: ProjectKeys) -> None:
    check_library_name(keys.name)
    if not re.fullmatch(r"[0-9][0-9A-Za-z.+!-]*", keys.version):
        raise fail(f"'{keys.version}' is not a version", keys.version, "Write one such as 1.2.0.")


def _glob(root: Path, pattern: str) -> list[Path]:
    # Path.glob takes neither absolute patterns nor, before 3.13, `..`; and it lists hidden files.
    found = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
    return [Path(os.path.normpath(root / match)) for match in sorted(found)]


def _folders(root: Path, pattern: str) -> list[Path]:
    """Each folder whose listing the glob reads."""
    levels = [path for path in (Path(pattern), *Path(pattern).parents) if glob.has_magic(str(path))]
    found = (path for level in levels for path in _glob(root, f"{level.parent}/"))
    return list(dict.fromkeys(filter(Path.is_dir, found)))


def _find_templates(file: Path, patterns: Sequence[str]) -> dict[str, Path]:
    templates: dict[str, Path] = {}
    # Of the default patterns, one is enough.
    is_default = tuple(patterns) == DEFAULT_KERNELS
    for group in [patterns] if is_default else [[pattern] for pattern in patterns]:
        matches = [path for one in group for path in _glob(file.parent, one) if not path.is_dir()]
        if not matches:
            pattern = group[0]
            at = location_of(pattern) or Location(file)
            raise fail(
                f"no template matches '{pattern}'", at, _pattern_remedy(file.parent, pattern)
            )
        for path in matches:
            name = kernel_name(path)
            if templates.setdefault(name, path) != path:
                cause = f"the kernel '{name}' is also {Location(templates[name])}"
                raise fail(cause, name, "Rename one of the files.")
    generated = {f"{name}_{suffix}" for name in templates for suffix in ("args", "workspace")}
    for name in templates:
        if name in generated or name in _LIBRARY_NAMES:
            cause = f"'{name}' cannot name a kernel: the generated library uses that name"
            raise fail(cause, name, "Rename the file.")
    return templates


def _pattern_remedy(root: Path, pattern: str) -> str:
    if "\\" in pattern:
        return "Separate folders with /."
    if "," in pattern:
        return "Put a list in brackets, as in [a/*.cu.j2, b/*.cu.j2]."
    folder = Path(pattern).parent if glob.has_magic(pattern) else Path(pattern)
    if pattern and _glob(root, deeper := str(folder / "**/*.cu.j2")):
        return f"For the templates in and below that folder, write `kernels: ['{deeper}']`."
    return "Add a template there, or set `kernels` to where yours are."


def _read_with_backwards(
    chosen: Sequence[Path], templates: Mapping[str, Path], root: Path, keys: ProjectKeys
) -> dict[str, Kernel]:
    read: dict[str, Kernel] = {}
    while chosen:
        read |= {kernel.name: kernel for kernel in _read_templates(chosen, root, keys)}
        named = [kernel.backward.kernel for kernel in read.values() if kernel.backward]
        for name in named:
            if name not in templates:
                raise unknown("kernel", name, list(templates))
        chosen = [templates[name] for name in dict.fromkeys(named) if name not in read]
    return read


def _match(forward: Kernel, backward: Kernel) -> Backward:
    match = match_backward(forward, backward)
    check_shapes(forward, match)
    return match


def _read_templates(paths: Sequence[Path], root: Path, keys: ProjectKeys) -> tuple[Kernel, ...]:
    kernels: list[Kernel] = []
    problems: list[Problem] = []
    for path in paths:
        try:
            kernels.append(read_template(path, root, keys))
        except BuildError as error:
            problems += error.problems
    if problems:
        raise BuildError(problems)
    return tuple(kernels)
