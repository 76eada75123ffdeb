"""Reads targets.yaml and the templates that it names."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import BuildError, Location, Problem, Text, fail, location_of, unknown
from ..targets import parse_targets
from .model import ProjectKeys
from .names import check_identifier
from .template import find_folder, kernel_name, read_template
from .types import Kernel, Project
from .yaml_reader import read_text, read_yaml

__all__ = ["check_library_name", "load_project", "split_words"]

# What the generated C header and Python package define beside the kernels.
_LIBRARY_NAMES = (
    *("cuda", "hip", "sim", "queue", "status", "dtype", "last_error", "preload", "version"),
    *("use", "plan", "devices", "targets", "torch_ops"),
    *("NoVariantError", "DeviceError", "Plan", "Launch", "Device"),
)


def load_project(
    path: Path, targets: Sequence[str] | None = None, kernels: Sequence[str] | None = None
) -> Project:
    """`path` is a project's folder or its targets.yaml. The lists replace or narrow its own."""
    path = Path(os.path.normpath(path.absolute()))
    file = path if path.is_file() else path / "targets.yaml"
    if not file.exists():
        remedy = "Name a project's folder, or start one with `warpbuild init`."
        raise fail("there is no such file", Location(file), remedy)
    keys = read_yaml(read_text(file), file, ProjectKeys)
    _check_name_and_version(keys)
    if not keys.targets:
        remedy = "List at least one, as in `targets: [sm_90, gfx942, sim32, sim64]`."
        raise fail("`targets` is empty", Location(file, _line_of("targets", file)), remedy)
    listed = parse_targets(split_words(keys.targets))
    templates = _find_templates(file, keys.kernels)
    for name in kernels or ():
        if name not in templates:
            raise unknown("kernel", name, list(templates))
    chosen = [template for name, template in templates.items() if not kernels or name in kernels]
    searched = [folder for pattern in keys.kernels for folder in _folders(file.parent, pattern)]
    read = _read_templates(chosen, file.parent, keys)
    return Project(
        root=file.parent,
        keys=keys,
        targets=parse_targets(targets) if targets else listed,
        kernels=read,
        python_dir=find_folder(file.parent, keys.python) if keys.python else None,
        inputs=(file, *chosen, *(k.extended for k in read if k.extended), *searched),
    )


def split_words(texts: Sequence[str]) -> list[str]:
    """Also takes `targets: sm_90, gfx942`, which YAML reads as one value."""
    return [Text(word, text) for text in texts for word in re.findall(r"[^\s,;]+", text) or [""]]


def _line_of(key: str, file: Path) -> int:
    lines = read_text(file).split("\n")
    return next((number for number, line in enumerate(lines, 1) if line.startswith(key)), 1)


def check_library_name(name: str) -> None:
    check_identifier(name, "the library")
    if name in sys.stdlib_module_names or name.lower() in ("wb", "c", "m", "dl", "cuda"):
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
    if not glob.has_magic(pattern):
        return []
    return [path for path in _glob(root, f"{Path(pattern).parent}/") if path.is_dir()]


def _find_templates(file: Path, patterns: Sequence[str]) -> dict[str, Path]:
    templates: dict[str, Path] = {}
    for pattern in patterns or ["templates/*.cu.j2"]:
        matches = [path for path in _glob(file.parent, pattern) if not path.is_dir()]
        if not matches:
            at = location_of(pattern) or Location(file)
            remedy = "Add a template there, or set `kernels` to where yours are."
            raise fail(f"no template matches '{pattern}'", at, remedy)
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
