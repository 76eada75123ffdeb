"""Every command and flag."""

from __future__ import annotations

import argparse
import re
from functools import partial
from pathlib import Path
from typing import Any

from ..base.paths import CMAKE_DIR

__all__ = ["make_parser"]


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\s,;]+", text)
    if not words:
        raise argparse.ArgumentTypeError("the list is empty")
    return words


def _list(text: str) -> str:
    """Left whole, since a product's name may hold spaces."""
    _words(text)
    return text


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 up")
    return int(text)


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 up")
    return int(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: object) -> None:
        from importlib.metadata import version

        print("warpbuild", version("warpbuild"))
        parser.exit()


class _CMakeDir(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: object) -> None:
        print(CMAKE_DIR)
        parser.exit()


_PROJECT: dict[str, Any] = {"nargs": "?", "type": Path, "default": Path(), "metavar": "PROJECT"}
_WORDS: dict[str, Any] = {"type": _words, "action": "extend"}
_Command = argparse.ArgumentParser


def _add_project(command: _Command, out: str | None) -> None:
    add = command.add_argument
    add("project", **_PROJECT, help="the folder that holds targets.yaml (default: this one)")
    if out:
        add("--out", type=Path, metavar="DIR", help=f"where to write (default: PROJECT/{out})")
    add("-j", "--jobs", type=_jobs, metavar="N", help="jobs at once (default: all that fit)")


def _init(command: _Command) -> None:
    command.add_argument("folder", type=Path, metavar="DIR", help="its name also names the library")


def _build(command: _Command) -> None:
    _add_project(command, "build")
    add, repeat = command.add_argument, partial(command.add_argument, action="append")
    repeat("--targets", type=_list, metavar="LIST", help="instead of the project's: sm_90,gfx942")
    add("--kernels", **_WORDS, metavar="LIST", help="build only these kernels")
    repeat("--toolchain", default=[], metavar="PART=COMPILER", help="as in nvidia=nvcc,amd=clang")
    add("--debug", action="store_true", help="let debuggers and profilers find template lines")
    add("--explain", action="store_true", help="say why each unit was compiled")
    add("--scheduler", metavar="ADDRESS", help="compile on this Dask cluster")


def _inspect(command: _Command) -> None:
    _add_project(command, None)
    add = command.add_argument
    add("--targets", type=_list, action="append", metavar="LIST", help="instead of the project's")
    add("--kernels", **_WORDS, metavar="LIST", help="show only these kernels")
    add("--assembly", action="store_true", help="also print the code, with its source lines")


def _bench(command: _Command) -> None:
    _add_project(command, "build/bench")
    add = command.add_argument
    add("--kernels", **_WORDS, metavar="LIST", help="time only these kernels")
    add("--built", type=Path, metavar="DIR", help="use this build; compile nothing")
    add("--format", choices=("text", "json"), default="text")
    add("--compare", type=Path, metavar="FILE", help="fail if slower than this saved JSON run")
    add(
        "--tolerance",
        type=_natural,
        default=5,
        metavar="PERCENT",
        help="how much slower (default: 5)",
    )


def _tune(command: _Command) -> None:
    _add_project(command, "build/tune")
    command.add_argument("--kernels", **_WORDS, metavar="LIST", help="tune only these kernels")
    _add_elsewhere(command)


def _add_elsewhere(command: _Command) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add("--built", type=Path, metavar="DIR", help="use this build; compile nothing")
    add("--build-for", metavar="DEVICE", help="only build, for a GPU elsewhere, such as sm_90")


def _test(command: _Command) -> None:
    _add_project(command, "build/test")
    add = command.add_argument
    add("--kernels", **_WORDS, metavar="LIST", help="test only these kernels")
    add("--seed", type=_natural, default=0, metavar="N", help="for inputs and the order of threads")
    add("--device", action="store_true", help="also compare with this machine's GPU")
    add("--format", choices=("text", "junit"), default="text")
    _add_elsewhere(command)


def _check(command: _Command) -> None:
    add = command.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    add("--format", choices=("text", "json", "sarif", "github"), default="text")
    add("--select", **_WORDS, metavar="RULES", help="apply only these rules")
    add("--ignore", **_WORDS, default=[], metavar="RULES", help="leave out these rules")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out these paths")
    add("--baseline", type=Path, metavar="FILE", help="report only what this file does not list")
    add("--update-baseline", action="store_true", help="write the present findings to the baseline")


def _targets(command: _Command) -> None:
    shown = command.add_mutually_exclusive_group()
    shown.add_argument("list", nargs="*", default=[], metavar="LIST", help="as in 'Ampere MI300X'")
    shown.add_argument("--all", action="store_true", help="every processor that can be a target")
    command.add_argument("--json", action="store_true", help="print a JSON list")


def _explain(command: _Command) -> None:
    add = command.add_argument
    add("build_dir", type=Path, metavar="BUILD_DIR")
    add("--device", required=True, help="as in sm_89, gfx1031 or gfx90a:sramecc+:xnack-")


def _cache(command: _Command) -> None:
    command.add_argument("action", nargs="?", choices=("show", "prune", "clear"), default="show")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="warpbuild",
        description="Builds GPU kernels ahead of time, into one library for NVIDIA and AMD.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action=_Version, nargs=0, help="print the version")
    add("--cmake-dir", action=_CMakeDir, nargs=0, help="print the folder for -Dwarpbuild_DIR")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> _Command:
        """The module of this name in cli/ runs it."""
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    _init(command("init", "Start a project that builds, installs and passes its test."))
    _build(command("build", "Build a project's library and Python package."))
    _test(command("test", "Run every kernel at both warp sizes, on a simulator that checks it."))
    _inspect(command("inspect", "Show each function's registers, occupancy and assembly."))
    _bench(command("bench", "Time kernels on this machine's GPU, beside a copy."))
    _tune(command("tune", "Find the fastest values of each kernel's tunables, on this GPU."))
    _check(command("check", "Find warp-size bugs in CUDA and HIP sources, and in templates."))
    _add_project(command("release", "Make wheels and C SDKs, as targets.yaml describes."), "dist")
    _targets(command("targets", "Show what a list of targets, or this project's, resolves to."))
    _explain(command("explain", "Tell which code object a device would get, and why."))
    _cache(command("cache", "Show the cache, prune it to its limit, or clear it."))
    command("doctor", "Report the compilers, drivers and devices of this machine.")
    return parser
