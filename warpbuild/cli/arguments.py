"""Every command and flag."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from ..paths import CMAKE_DIR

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


def _seed(text: str) -> int:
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


def _add_project(command: argparse.ArgumentParser, out: str) -> None:
    add = command.add_argument
    add("project", nargs="?", type=Path, default=Path(), metavar="PROJECT",
        help="the folder that holds targets.yaml (default: this one)")  # fmt: skip
    add("--out", type=Path, metavar="DIR", help=f"where to write (default: PROJECT/{out})")
    add("-j", "--jobs", type=_jobs, metavar="N", help="compilers at once (default: all that fit)")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="warpbuild",
        description="Builds GPU kernels ahead of time, into one library for NVIDIA and AMD.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.add_argument("--cmake-dir", action=_CMakeDir, nargs=0,
                        help="print the folder for CMake's -Dwarpbuild_DIR")  # fmt: skip
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    init = command("init", "Start a project that builds, installs and passes its test.")
    init.add_argument("folder", type=Path, metavar="DIR", help="its name also names the library")

    build = command("build", "Build a project's library and Python package.")
    _add_project(build, "build")
    build.add_argument("--targets", type=_list, action="append", metavar="LIST",
                       help="instead of the project's, as in sm_90,gfx942")  # fmt: skip
    build.add_argument("--kernels", type=_words, action="extend", metavar="LIST",
                       help="build only these kernels")  # fmt: skip
    build.add_argument("--toolchain", action="append", default=[], metavar="PART=COMPILER",
                       help="as in nvidia=nvcc,amd=clang,host=cc")  # fmt: skip
    build.add_argument("--explain", action="store_true", help="say why each unit was compiled")
    build.add_argument("--scheduler", metavar="ADDRESS", help="compile on this Dask cluster")

    test = command("test", "Run every kernel at both warp sizes, on a simulator that checks it.")
    _add_project(test, "build/test")
    test.add_argument("--kernels", type=_words, action="extend", metavar="LIST",
                      help="test only these kernels")  # fmt: skip
    test.add_argument("--seed", type=_seed, default=0, metavar="N",
                      help="for the inputs and the order of threads (default: 0)")  # fmt: skip
    test.add_argument("--device", action="store_true", help="also compare with this machine's GPU")
    test.add_argument("--built", type=Path, metavar="DIR", help="use this build; compile nothing")

    check = command("check", "Find warp-size bugs in CUDA and HIP sources, and in templates.")
    check.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    check.add_argument("--format", choices=("text", "json", "sarif", "github"), default="text")
    check.add_argument("--select", type=_words, action="extend", metavar="RULES",
                       help="apply only these rules")  # fmt: skip
    check.add_argument("--ignore", type=_words, action="extend", default=[], metavar="RULES",
                       help="leave out these rules")  # fmt: skip
    check.add_argument("--exclude", action="append", default=[], metavar="GLOB",
                       help="leave out these files or folders, as in third_party")  # fmt: skip
    check.add_argument("--baseline", type=Path, metavar="FILE",
                       help="report only the findings that this file does not list")  # fmt: skip
    check.add_argument("--update-baseline", action="store_true",
                       help="write the present findings to the baseline")  # fmt: skip

    _add_project(command("release", "Make wheels and C SDKs, as targets.yaml describes."), "dist")

    targets = command("targets", "Show what a list of targets, or this project's, resolves to.")
    shown = targets.add_mutually_exclusive_group()
    shown.add_argument("list", nargs="*", default=[], metavar="LIST", help="as in 'Ampere MI300X'")
    shown.add_argument("--all", action="store_true", help="every processor that can be a target")
    targets.add_argument("--json", action="store_true", help="print a JSON list")

    explain = command("explain", "Tell which code object a device would get, and why.")
    explain.add_argument("build_dir", type=Path, metavar="BUILD_DIR")
    explain.add_argument("--device", required=True,
                         help="as in sm_89, gfx1031 or gfx90a:sramecc+:xnack-")  # fmt: skip

    cache = command("cache", "Show the cache, prune it to its limit, or clear it.")
    cache.add_argument("action", nargs="?", choices=("show", "prune", "clear"), default="show")

    command("doctor", "Report the compilers, drivers and devices of this machine.")
    return parser
