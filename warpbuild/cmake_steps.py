"""What the files in cmake/ run, as `python -m warpbuild.cmake_steps`. Not for users."""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from .cli.termination import unwind_when_terminated
from .errors import BuildError, fail
from .manifest import Manifest
from .outputs import write_outputs
from .paths import PACKAGE_DIR
from .pipeline import build
from .spec import Project, load_project
from .spec.project import check_output_folder
from .toolchains import find_cuda, find_zig
from .toolchains.cuda import find_cuda12
from .toolchains.system import find_clang, find_host_compiler, find_nvcc

__all__ = ["main"]

_MACHINES = {
    "linux-x86_64": "x86_64",
    "linux-amd64": "x86_64",
    "linux-aarch64": "aarch64",
    "linux-arm64": "aarch64",
}


def _probe(arguments: argparse.Namespace) -> None:
    """Fails unless this Python has a checkout's requirements, or else the same warpbuild."""
    for text in arguments.requirements or [f"warpbuild=={arguments.version}"]:
        requirement = Requirement(text)
        try:
            version = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            raise fail(f"it lacks {text}") from None
        if not requirement.specifier.contains(version, prereleases=True):
            raise fail(f"it has {requirement.name} {version}, and not {text}")


def _load(arguments: argparse.Namespace) -> tuple[Project, str]:
    machine = _MACHINES.get(arguments.platform.lower())
    if machine is None:
        remedy = "Set CMAKE_SYSTEM_NAME to Linux, and CMAKE_SYSTEM_PROCESSOR to x86_64 or aarch64."
        raise fail(f"cannot build for {arguments.platform}", remedy=remedy)
    # CMake passes the variables as they were when it configured, so the build does not drift.
    variables = dict(text.split("=", 1) for text in arguments.variable)
    targets = [arguments.targets] if arguments.targets.strip(", ") else None
    return load_project(arguments.project, targets, variables=variables, option="TARGETS"), machine


def _name(arguments: argparse.Namespace) -> None:
    print(_load(arguments)[0].name)


@unwind_when_terminated()
def _build(arguments: argparse.Namespace) -> None:
    out: Path = arguments.out
    # The stamp gets the time of the start, so that an edit made meanwhile is built next time.
    out.mkdir(parents=True, exist_ok=True)
    (started := out / "started").touch()
    project, machine = _load(arguments)
    check_output_folder(project, out)
    print(project.choice.describe(), flush=True)
    result = build(project, machine=machine, python=arguments.python, relocatable=True)
    write_outputs(result.files, out)
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    watched = {*result.inputs} - _folders_of_the_build(project, arguments.build_tree)
    watched |= {*_own_files(), *_chosen_compilers(project, result.manifest)}
    inputs = [_plainly_named(path, out / "inputs") for path in sorted(watched)]
    (out / "stamp.d").write_bytes(_depfile(out / "stamp", inputs))
    (out / "inputs.txt").write_bytes(_lines(inputs, out))
    started.replace(out / "stamp")
    print(f"{project.name}: compiled {result.compiled_units} of {result.units} units")


def _own_files() -> list[Path]:
    """So that an upgrade of warpbuild, or of a compiler, builds again."""
    files = (path for path in PACKAGE_DIR.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return [*sorted(files), find_zig().executable, find_cuda().nvrtc.path]


def _chosen_compilers(project: Project, manifest: Manifest) -> list[Path]:
    """With their folders, since a package's files bear the time at which it was made."""
    built = {record.target for record in manifest.code_objects}
    vendors = {target.vendor for target in project.targets if target.name in built}
    chosen, paths = project.keys.toolchain, []
    if "nvidia" in vendors and chosen.nvidia == "nvrtc12":
        paths.append(find_cuda12().nvrtc.path)
    elif "nvidia" in vendors and chosen.nvidia != "nvrtc":
        paths.append(find_nvcc(chosen.nvidia).executable)
    if "amd" in vendors and chosen.amd != "zig":
        paths.append(find_clang(chosen.amd).executable)
    if chosen.host != "zig":
        paths.append(find_host_compiler(chosen.host, manifest.machine).executable)
    folders = {folder for path in paths for folder in (path.parent, path.resolve().parent)}
    return [*paths, *(folder for folder in folders if not project.root.is_relative_to(folder))]


def _folders_of_the_build(project: Project, tree: Path) -> set[Path]:
    """Every build changes them: the project's own, or those that a `**` in `kernels` reached."""
    if project.root.is_relative_to(tree):
        return {project.root}
    if not any("**" in text for text in project.keys.kernels):
        return set()
    return {path for path in project.inputs if path.is_relative_to(tree) and path.is_dir()}


def _plainly_named(path: Path, links: Path) -> Path:
    """A link to a file whose own path CMake, Make or Ninja would read as syntax."""
    if not re.search(r"""[\0-\x1f"'\\;:$#%*?|=&<>^`()\[\]]""", str(path)):
        return path
    link = links / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    if not link.is_symlink():
        links.mkdir(exist_ok=True)
        link.symlink_to(path)
    return link


def _depfile(output: Path, inputs: Iterable[Path]) -> bytes:
    def escape(path: Path) -> bytes:
        return re.sub(rb"([ #])", rb"\\\1", os.fsencode(path)).replace(b"$", b"$$")

    return b" \\\n  ".join([escape(output) + b":", *map(escape, inputs)]) + b"\n"


def _lines(inputs: Iterable[Path], out: Path) -> bytes:
    """For warpbuild-recheck.cmake. Links are relative, as `out` itself may not be plainly named."""
    paths = (path.relative_to(out) if path.is_relative_to(out) else path for path in inputs)
    return b"\n".join(map(os.fsencode, paths))


def main() -> int:
    parser = argparse.ArgumentParser()
    steps = parser.add_subparsers(required=True)
    probe = steps.add_parser("probe")
    probe.set_defaults(run=_probe)
    probe.add_argument("version")
    probe.add_argument("requirements", nargs="*")
    for name, run in (("name", _name), ("build", _build)):
        step = steps.add_parser(name)
        step.set_defaults(run=run)
        step.add_argument("project", type=Path)
        step.add_argument("--platform", required=True)
        step.add_argument("--targets", default="")
        step.add_argument("--variable", action="append", default=[])
        step.add_argument("--python", action="store_true")
        step.add_argument("--out", type=Path)
        step.add_argument("--build-tree", type=Path)
    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except (BuildError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
