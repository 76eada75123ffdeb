"""Finds and runs the programs that tests need."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from projects import PROGRESS

from warpbuild.vendors.zig import find_zig


def missing(what):
    if os.environ.get("WARPBUILD_TESTS_NEED_TOOLS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"needs {what}")


def program(*names):
    """The first of these that is installed."""
    folders = [Path(sys.executable).parent, Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None) or missing(
        names[0]
    )


def run(*command, cwd=None, env=None, ok=True):
    """Returns both output streams, merged. `env` adds to the environment.

    A first word that is not a Path is found by `program`.
    """
    first, *rest = command
    words = [str(word) for word in (first if isinstance(first, Path) else program(first), *rest)]
    process = subprocess.run(
        words,
        cwd=cwd,
        env=os.environ | (env or {}),
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert (process.returncode == 0) == ok, f"{words}\n{process.stdout}"
    return PROGRESS.sub("", process.stdout)


def cc(*arguments, **options):
    """A C compiler that is always there."""
    flags = ("-target", f"{os.uname().machine}-linux-gnu", "-O1", "-Wall", "-Wextra", "-Werror")
    return run(find_zig().executable, "cc", *flags, *arguments, **options)
