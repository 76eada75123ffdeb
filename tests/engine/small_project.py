"""A small project for the tests of the build engine, and ways to watch it being built."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from projects import warpbuild, write_project

KERNEL = """\
{#---
args: {y: "out i32[]"}
includes: value.h
launch: {block: 1, grid: 1}
---#}
{{ kernel }} { *y = VALUE; }
"""
HEADERS = {
    "templates/value.h": '#include "nested/digit.h"\n#define VALUE (10 + DIGIT)\n',
    "common/nested/digit.h": "#define DIGIT 1\n",
}
KEYS = "include_dirs: [common]\n"


def write_small_project(folder, kernels="a", targets="gfx942"):
    templates = dict.fromkeys(kernels, KERNEL)
    return write_project(folder, templates, targets, files=HEADERS, keys=KEYS)


def use_cache(monkeypatch, folder):
    monkeypatch.setenv("WARPBUILD_CACHE_DIR", str(folder))
    monkeypatch.delenv("ZIG_GLOBAL_CACHE_DIR", raising=False)


def let_the_file_clock_tick():
    """A build leaves no receipt if an input is stamped with the very moment of its start."""
    time.sleep(0.025)


def compiled(project, *options):
    """Builds, and returns why each unit was compiled."""
    let_the_file_clock_tick()
    result = warpbuild("build", project, "--explain", *options)
    assert result.status == 0, result.err
    return re.findall(r"^Compiled (.*)\.$", result.out, re.M)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def contents(folder):
    """Every file's bytes and every folder, hidden ones included."""
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def start_build(project, *options, **arguments):
    command = [sys.executable, "-m", "warpbuild", "build", str(project), *map(str, options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes, **arguments)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def children_of(pid):
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        try:
            fields = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            continue
        found += [int(name)] if fields and int(fields[1]) == pid else []
    return found
