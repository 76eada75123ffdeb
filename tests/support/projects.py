"""Writes, builds and imports small projects, as a user would."""

import contextlib
import io
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from warpbuild.authoring.loading import import_afresh
from warpbuild.cli import main

REPOSITORY = Path(__file__).parents[2]
SIMULATORS = ("sim32", "sim64")
PROGRESS = re.compile(r"^[\w ]+: \d+ of \d+ done, \d+ s\n", re.MULTILINE)  # which depends on time


@dataclass
class Result:
    status: int
    out: str
    err: str


def warpbuild(*words):
    """Runs the command line in this process. A traceback fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(word) for word in words])
    return Result(status, out.getvalue(), PROGRESS.sub("", err.getvalue()))


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).removeprefix("\n"))
    return folder


def write_project(folder, templates, targets="sim32, sim64", name="lib", files=None, keys=""):
    """`templates` maps kernel names to their text, and `keys` is more of targets.yaml."""
    project = {"targets.yaml": f"name: {name}\nversion: 1.0\ntargets: [{targets}]\n{keys}"}
    project |= {f"templates/{kernel}.cu.j2": text for kernel, text in templates.items()}
    return write_files(folder, project | (files or {}))


def build(project, *options, out=None):
    """Builds, and returns the output folder."""
    out = out or project / "build"
    result = warpbuild("build", project, "--out", out, *options)
    assert result.status == 0, result.err
    return out


def load(out):
    """Imports the package in an output folder, in place of any earlier one of its name."""
    (folder,) = (out / "python").iterdir()
    return import_afresh(folder)
