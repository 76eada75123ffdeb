"""What the files in cmake/ run, as `python -m warpbuild.cli.cmake`. Not for users.

`build` runs in every build, so the stages are imported only when there is something to do.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import BuildError, fail
from ..build.machine import answer
from ..engine.cache import Cache
from ..engine.receipt import Receipts, Report

if TYPE_CHECKING:
    from ..model.spec import Project

__all__ = ["main"]

_MACHINES = {
    "linux-x86_64": "x86_64",
    "linux-amd64": "x86_64",
    "linux-aarch64": "aarch64",
    "linux-arm64": "aarch64",
}


def _probe(arguments: argparse.Namespace) -> None:
    """Fails unless this Python has a checkout's requirements, or else the same warpbuild."""
    from importlib import metadata

    from packaging.requirements import Requirement

    from ..build import pipeline  # noqa: F401 (a package can be installed, and still not load)

    for text in arguments.requirements or [f"warpbuild=={arguments.version}"]:
        requirement = Requirement(text)
        try:
            version = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            raise fail(f"it lacks {text}") from None
        if not requirement.specifier.contains(version, prereleases=True):
            raise fail(f"it has {requirement.name} {version}, and not {text}")


def _load(arguments: argparse.Namespace) -> tuple[Project, str]:
    from ..base.interpreter import refuse_free_threading
    from ..model.spec import Overrides, load_project

    if arguments.python:
        refuse_free_threading()
    machine = _MACHINES.get(arguments.platform.lower())
    if machine is None:
        remedy = "Set CMAKE_SYSTEM_NAME to Linux, and CMAKE_SYSTEM_PROCESSOR to x86_64 or aarch64."
        raise fail(f"cannot build for {arguments.platform}", remedy=remedy)
    # CMake passes the variables as they were when it configured, so the build does not drift.
    variables = dict(text.split("=", 1) for text in arguments.variable)
    targets = [arguments.targets] if arguments.targets.strip(", ") else None
    overrides = Overrides(targets=targets, option="TARGETS", variables=variables)
    return load_project(arguments.project, overrides), machine


def _name(arguments: argparse.Namespace) -> None:
    print(_load(arguments)[0].name)


def _build(arguments: argparse.Namespace) -> None:
    # All that matters of the environment is in the arguments, or is asked again. So the receipt
    # also holds in another shell, and for another user, as under `sudo make install`.
    options = {name: value for name, value in vars(arguments).items() if name != "run"}
    receipts = Receipts(Cache(arguments.out / "receipt"), options, {})
    if not receipts.still_valid(answer):
        from .termination import unwind_when_terminated

        with unwind_when_terminated():
            _rebuild(arguments, receipts)


def _rebuild(arguments: argparse.Namespace, receipts: Receipts) -> None:
    from ..build.outputs import write_outputs
    from ..build.pipeline import Options, build
    from ..check.templates import build_warnings
    from ..model.spec.project import check_output_folder

    project, machine = _load(arguments)
    if project.name != arguments.name:  # CMake missed the change, as the file bears an old time
        cause = f"the library is now '{project.name}', but CMake knows it as '{arguments.name}'"
        raise fail(cause, project.name, "Configure again, with `cmake <build folder>`.")
    check_output_folder(project, arguments.out)
    print(project.choice.describe(), flush=True)
    options = Options(
        machine=machine, python=arguments.python, relocatable=True, review=build_warnings
    )
    result = build(project, options)
    write_outputs(result.files, arguments.out)
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    if result.watched:
        written = {arguments.out / name: content for name, content in result.files.items()}
        receipts.save(result.watched, written, Report())
    print(f"{project.name}: compiled {result.compiled_units} of {result.units} units")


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
        step.add_argument("--name")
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
